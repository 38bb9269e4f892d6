package api

import (
	"errors"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// A reply says how long to hold off, as a broker's does (KIP-219). A client can ignore that or open another connection,
// so each Produce request and each Fetch reply also waits in its socket until the namespace has paid for the bytes ahead
// of it. One that would wait past its client's timeout is turned away with an answer on which the client tries again.
const (
	// burst is how far ahead of its rate a namespace may be without a pause.
	burst = 250 * time.Millisecond
	// maxThrottle is the longest that a reply tells a client to hold off.
	maxThrottle = 10 * time.Second
	// The longest pauses stay under the shortest default timeouts, which are franz-go's: 20 seconds for a Produce, and
	// 10 beyond its own wait for a Fetch. A Fetch may pause twice: before it goes to the broker, and before its reply.
	maxProducePause = 15 * time.Second
	maxFetchPause   = 4 * time.Second
	// maxProduceDebt is the debt up to which a Produce may join those that wait.
	maxProduceDebt = 8 * time.Second
	// smallFirst is how much sooner a large frame is refused a place among those that wait than a small one, so that a
	// light client gets a place beside heavy ones.
	smallFirst = 2 * time.Second
	// retryPlace is the longest that a request which has no place waits before it asks again.
	retryPlace = time.Second
	// smallReply is the largest Fetch reply that is never emptied.
	smallReply = 1 << 10
	// forever is a limit that no debt reaches.
	forever = time.Duration(math.MaxInt64)
)

var errOverRate = event.Fail(event.OverLimit, errors.New("a Produce would have waited too long for quotas.produce_rate, so the client is told to try again"))

// rates is what a namespace owes its rate quotas.
type rates struct {
	produced, fetched        rateLimiter
	produceShare, fetchShare rateShare // of rates that hold over all replicas
}

// pacing is what a connection remembers of its rates.
type pacing struct {
	// These belong to the handler.
	turnedAway bool          // the current request
	owed       time.Duration // how long the current Produce, and those ahead of it, still take to pay for
	// pauses are those of the Produces that the current one was sent behind. Clients keep five in flight, and each one's
	// timeout runs while the earlier ones wait.
	pauses [4]time.Duration

	// The reply loop sets these.
	heldReply     pacedReply // for the handler that waits for the reply
	lastFetchSize atomic.Int64
}

// pacedReply is what the fetch rate does to a reply.
type pacedReply struct {
	throttleMillis int32
	// emptied means that it must go out without its topics. A broker does the same, and the client fetches them again.
	emptied bool
}

// takeTurnedAway reports whether the current request is turned away, and clears that for the next.
func (p *pacing) takeTurnedAway() bool {
	turnedAway := p.turnedAway
	p.turnedAway = false
	return turnedAway
}

// takeHeldReply returns what PaceReply has decided for the handler, and clears that for the next reply.
func (p *pacing) takeHeldReply() pacedReply {
	reply := p.heldReply
	p.heldReply = pacedReply{}
	return reply
}

// HasRates reports whether the namespace's requests must go through Session.Pace.
func (ns *Namespace) HasRates() bool { return ns.config.ProduceRate != 0 || ns.config.FetchRate != 0 }

func (ns *Namespace) limitsFetch(key int16) bool {
	return (kmsg.Key(key) == kmsg.Fetch || kmsg.Key(key) == kmsg.ShareFetch) && ns.fetchRate() != 0
}

// Pace counts the next request against the namespace's rates, and pauses until it is due. Head is the start of its
// frame, of size bytes. Pipelined means that earlier requests have not been answered yet.
func (s *Session) Pace(ns *Namespace, head []byte, size int, pipelined bool) error {
	s.pacing.turnedAway = false
	h, headerErr := wire.ParseHeader(head) // a client id that is cut off leaves the key and version good
	switch {
	case kmsg.Key(h.Key) == kmsg.Produce && ns.produceRate() != 0:
		var acks int16
		if headerErr == nil {
			acks = wire.WalkProduce(head, &h).Acks
		}
		return s.paceProduce(ns, acks, size, pipelined)
	case ns.limitsFetch(h.Key):
		return s.paceFetch(ns)
	}
	return nil
}

// paceProduce is Pace for a Produce. One with acks=0 would not be sent again, so it is never turned away. Acks is also
// zero where the head ends before it.
func (s *Session) paceProduce(ns *Namespace, acks int16, size int, pipelined bool) error {
	p, rate := &s.pacing, ns.produceRate()
	if !pipelined {
		clear(p.pauses[:])
	}
	patience := maxProducePause
	for _, earlier := range p.pauses {
		patience -= earlier
	}
	if acks == 0 {
		patience = forever
	}
	maxDebt := maxProduceDebt - min(rate.DurationOf(size), smallFirst)
	var ahead time.Duration
	paused, err := s.awaitPlace(max(patience, 0), func(left time.Duration) (placed bool) {
		ahead, placed = ns.produced.reserve(rate, size, burst+min(maxDebt, left), time.Now())
		return placed
	})
	if err == nil && !p.turnedAway && ahead > burst {
		paused += ahead - burst
		err = s.conn.Pause(ahead - burst)
	}
	p.owed = min(ahead, burst) + rate.DurationOf(size)
	copy(p.pauses[1:], p.pauses[:])
	p.pauses[0] = paused
	return err
}

// paceFetch is Pace for a Fetch, which is paid for when its reply's size is known. It waits here only while a reply
// like the last would get no place, so that the broker is not asked for records that would be dropped.
func (s *Session) paceFetch(ns *Namespace) error {
	rate := ns.fetchRate()
	maxDebt := maxFetchPause - min(rate.DurationOf(int(s.pacing.lastFetchSize.Load())), smallFirst)
	_, err := s.awaitPlace(maxFetchPause, func(time.Duration) bool {
		_, placed := ns.fetched.reserve(rate, 0, maxDebt, time.Now())
		return placed
	})
	return err
}

// awaitPlace calls try, with what is left of patience, until the rate limiter takes the request. Failing that it sets
// turnedAway, but only once patience has passed, so that a client which tries again at once does not spin.
func (s *Session) awaitPlace(patience time.Duration, try func(left time.Duration) bool) (paused time.Duration, err error) {
	for err == nil {
		placed := try(patience - paused)
		if placed || paused >= patience {
			s.pacing.turnedAway = !placed
			break
		}
		// The pause is random, so that those who came together do not ask together again.
		pause := min(retryPlace-rand.N(retryPlace/2), patience-paused)
		paused += pause
		err = s.conn.Pause(pause)
	}
	return paused, err
}

// PaceReply counts a broker's reply of size bytes against the namespace's fetch rate, if it answers a Fetch or a
// ShareFetch. It returns how long the reply must wait before it is read. Held means that a handler waits for it.
func (s *Session) PaceReply(f *Forwarded, size int, held bool) (pause time.Duration) {
	ns := f.Namespace
	if !ns.limitsFetch(f.Key) {
		return 0
	}
	rate, maxDebt := ns.fetchRate(), burst+maxFetchPause
	if size <= smallReply || kmsg.Key(f.Key) == kmsg.ShareFetch { // the broker has locked a ShareFetch's records for the client
		maxDebt = forever
	}
	s.pacing.lastFetchSize.Store(int64(size))
	ahead, placed := ns.fetched.reserve(rate, size, maxDebt, time.Now())
	if placed {
		pause = min(max(ahead-burst, 0), maxFetchPause)
		f.paced = pacedReply{throttleMillis: ns.throttleTime(kmsg.Fetch, ahead-pause+rate.DurationOf(size))}
	} else {
		f.paced = pacedReply{throttleMillis: ns.turnedAwayThrottle(), emptied: true}
	}
	if held {
		s.pacing.heldReply = f.paced
	}
	return pause
}

// throttleTime returns the throttle time for a reply to a namespace that owes that much, and reports it.
func (ns *Namespace) throttleTime(key kmsg.Key, owed time.Duration) (millis int32) {
	pause := min(owed-burst, maxThrottle)
	if pause < time.Millisecond {
		return 0
	}
	ns.traffic.Throttled(int16(key), pause)
	return int32(pause.Milliseconds())
}

// produceThrottle returns the throttle time for the reply to a Produce, which Pace has counted.
func (s *Session) produceThrottle(ns *Namespace) (millis int32) {
	if ns.produceRate() == 0 {
		return 0
	}
	return ns.throttleTime(kmsg.Produce, s.pacing.owed)
}

// turnedAwayThrottle returns the throttle time for a Fetch that is turned away or emptied. It is short, or the rate
// would go unused while clients hold off. It is not zero, because Java accepts an empty reply to a full Fetch only with one.
func (ns *Namespace) turnedAwayThrottle() (millis int32) {
	return ns.throttleTime(kmsg.Fetch, burst+retryPlace)
}

// fetchLimit is the most that one reply should hold under the namespace's rate, a second's worth, and at most limit.
// A broker sends one batch whatever the limit, so consumers still make progress.
func (ns *Namespace) fetchLimit(limit int32) int32 {
	if ns.fetchRate() == 0 {
		return limit
	}
	return int32(min(int64(ns.fetchRate()), int64(limit)))
}
