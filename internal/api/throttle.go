package api

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// A reply says how long to hold off, as a broker's does (KIP-219). A client can ignore that or open another connection,
// so each request also waits, before it is read, until its namespace has paid for the bytes ahead of it. One that would
// wait past its client's timeout is turned away with an answer on which the client tries again.
const (
	// burst is how far ahead of its rate a namespace may be without a pause.
	burst = 250 * time.Millisecond
	// maxThrottle is the longest that a reply tells a client to hold off.
	maxThrottle = 10 * time.Second
	// The longest pauses stay under the shortest default timeouts, which are franz-go's: 20 seconds for a Produce, and
	// 10 beyond its own wait for a Fetch.
	maxProducePause = 15 * time.Second
	maxFetchPause   = 8 * time.Second
	// horizon is how far ahead places are given out. Up to the last smallFirst of it is kept for smaller requests, so
	// that a light client gets a place beside heavy ones.
	horizon    = 8 * time.Second
	smallFirst = 2 * time.Second
	// retryPlace is how often a request that has no place asks again.
	retryPlace = time.Second
	// fetchSlack is how far ahead of the rate the Fetch replies that have gone out may be before one is emptied.
	fetchSlack = time.Second
	// smallReply is the largest Fetch reply that is never emptied.
	smallReply = 1 << 10
)

var errOverRate = event.Fail(event.OverLimit, errors.New("a Produce would have waited too long for quotas.produce_rate, so the client is told to try again"))

// rateLimiter is a debt that is paid off at a rate.
type rateLimiter struct {
	mu   sync.Mutex
	debt float64 // in the rate's unit, so that a new rate applies to it at once
	asOf time.Time
	paid float64 // since takePaid
}

// payOff brings the debt up to now, and returns how long the rest takes. The caller holds the lock.
func (m *rateLimiter) payOff(rate snapshot.Rate, now time.Time) time.Duration {
	if now.After(m.asOf) {
		paid := min(now.Sub(m.asOf).Seconds()*float64(rate), max(m.debt, 0))
		m.debt, m.paid, m.asOf = m.debt-paid, m.paid+paid, now
	}
	m.debt = max(m.debt, 0)
	return rate.DurationOf(int(m.debt))
}

// reserve returns how long the debt takes to pay off, and adds amount to it unless that is longer than most.
func (m *rateLimiter) reserve(rate snapshot.Rate, amount int, most time.Duration, now time.Time) (ahead time.Duration, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ahead = m.payOff(rate, now)
	if ahead <= most {
		m.debt += float64(amount)
	}
	return ahead, ahead <= most
}

// add adds an amount, which may be negative, and returns how long the debt then takes to pay off.
func (m *rateLimiter) add(rate snapshot.Rate, amount int, now time.Time) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.payOff(rate, now)
	m.debt += float64(amount)
	return m.payOff(rate, now)
}

// rates is what a namespace owes its rate quotas.
type rates struct {
	produced rateLimiter
	// A Fetch's size is not known until its reply, so fetched counts a guess until then, and delivered checks the result.
	fetched, delivered rateLimiter
	lastFetchReply     atomic.Int64 // its size, which is the guess for a connection's first Fetch

	// This replica's shares of rates that hold over all replicas. Zero is the whole rate.
	produceShare, fetchShare atomic.Int64
}

// pacing is what a connection remembers of its rates. But for lastFetchReply it belongs to the handler.
type pacing struct {
	turnedAway bool          // the current request
	owed       time.Duration // how long the current request, and those ahead of it, still take to pay for
	reserved   int           // bytes that the current Fetch is guessed to bring
	// pauses are those of the Produces that the current one was sent behind. Clients keep five in flight, and each one's
	// timeout runs while the earlier ones wait.
	pauses         [4]time.Duration
	hasFetched     bool
	lastFetchReply atomic.Int64
}

// takeTurnedAway reports whether the current request is turned away, and clears that for the next.
func (p *pacing) takeTurnedAway() bool {
	turnedAway := p.turnedAway
	p.turnedAway = false
	return turnedAway
}

// HasRates reports whether the namespace's requests must go through Session.Pace.
func (ns *Namespace) HasRates() bool { return ns.config.ProduceRate != 0 || ns.config.FetchRate != 0 }

// Pace counts the next request against the namespace's rates, and pauses until it is due. Head is the start of its
// frame, of size bytes. Pipelined means that earlier requests have not been answered yet.
func (s *Session) Pace(ns *Namespace, head []byte, size int, pipelined bool) error {
	p := &s.pacing
	p.turnedAway, p.reserved = false, 0
	h, headerErr := wire.ParseHeader(head) // a client id that is cut off leaves the key and version good
	switch key := kmsg.Key(h.Key); {
	case key == kmsg.Produce && ns.produceRate() != 0:
		var acks int16
		if headerErr == nil {
			acks = wire.WalkProduce(head, &h).Acks
		}
		return s.paceProduce(ns, acks, size, pipelined)
	case (key == kmsg.Fetch || key == kmsg.ShareFetch) && ns.fetchRate() != 0:
		guess := int(p.lastFetchReply.Swap(0))
		if !p.hasFetched {
			p.hasFetched, guess = true, int(ns.lastFetchReply.Load())
		}
		_, err := s.awaitPlace(&ns.fetched, ns.fetchRate(), guess, maxFetchPause)
		if !p.turnedAway {
			p.reserved = guess
		}
		return err
	}
	return nil
}

// paceProduce is Pace for a Produce. One with acks=0 would not be sent again, so it is never turned away. Acks is also
// zero where the head ends before it.
func (s *Session) paceProduce(ns *Namespace, acks int16, size int, pipelined bool) error {
	p := &s.pacing
	if !pipelined {
		clear(p.pauses[:])
	}
	patience := maxProducePause
	for _, earlier := range p.pauses {
		patience -= earlier
	}
	if acks == 0 {
		patience = math.MaxInt64
	}
	paused, err := s.awaitPlace(&ns.produced, ns.produceRate(), size, max(patience, 0))
	copy(p.pauses[1:], p.pauses[:])
	p.pauses[0] = paused
	return err
}

// awaitPlace takes a place for bytes in m and pauses until it is due. If that cannot be within patience, it sets
// turnedAway once that has passed, so that a client which tries again at once does not spin.
func (s *Session) awaitPlace(m *rateLimiter, rate snapshot.Rate, bytes int, patience time.Duration) (paused time.Duration, err error) {
	reach := horizon - min(rate.DurationOf(bytes), smallFirst)
	for {
		ahead, placed := m.reserve(rate, bytes, burst+min(reach, patience-paused), time.Now())
		pause := max(ahead-burst, 0)
		if !placed {
			pause = min(retryPlace, patience-paused)
		}
		if pause > 0 {
			paused += pause
			err = s.conn.Pause(pause)
		}
		if placed || pause == 0 || err != nil {
			s.pacing.turnedAway, s.pacing.owed = !placed, min(ahead, burst)+rate.DurationOf(bytes)
			return paused, err
		}
	}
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

// fetchThrottle returns the throttle time for a Fetch that is turned away. It is never zero, because Java accepts an
// empty reply to a full Fetch only with one.
func (ns *Namespace) fetchThrottle() (millis int32) {
	if ns.fetchRate() == 0 {
		return 1
	}
	return max(ns.throttleTime(kmsg.Fetch, ns.fetched.add(ns.fetchRate(), 0, time.Now())), 1)
}

// countFetched counts a reply of size bytes in place of the guess that was reserved for it, and returns its throttle
// time. If mayEmpty is set and the namespace is too far ahead, as when many connections' replies come at once, emptied
// says that the reply must go out without its topics. A broker does the same, and the client fetches them again.
func (s *Session) countFetched(ns *Namespace, reserved, size int, mayEmpty bool) (millis int32, emptied bool) {
	rate := ns.fetchRate()
	if rate == 0 {
		return 0, false
	}
	s.pacing.lastFetchReply.Store(int64(size))
	ns.lastFetchReply.Store(int64(size))
	now, slack := time.Now(), time.Duration(math.MaxInt64)
	if mayEmpty && size > smallReply {
		slack = fetchSlack
	}
	if _, fits := ns.delivered.reserve(rate, size, slack, now); !fits {
		ns.fetched.add(rate, -reserved, now)
		return ns.fetchThrottle(), true
	}
	return ns.throttleTime(kmsg.Fetch, ns.fetched.add(rate, size-reserved, now)), false
}

// fetchLimit is the most that one reply should hold under the namespace's rate, a second's worth, and at most limit.
// A broker sends one batch whatever the limit, so consumers still make progress.
func (ns *Namespace) fetchLimit(limit int32) int32 {
	if ns.fetchRate() == 0 {
		return limit
	}
	return int32(min(int64(ns.fetchRate()), int64(limit)))
}
