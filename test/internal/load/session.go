package load

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Session is a load's open connections. Between runs they are idle.
type Session struct {
	spec    Spec
	senders []*sender
}

type sender struct {
	*conn
	frame    []byte
	response kmsg.Response
}

// Result is what a run got done.
type Result struct {
	Requests int
	Bytes    int // of values produced, or of batches fetched
	Elapsed  time.Duration
	// RoundTrips has each request's time, if only one was in flight per connection.
	RoundTrips []time.Duration
}

// MBPerSecond is the throughput, in millions of bytes.
func (r Result) MBPerSecond() float64 { return float64(r.Bytes) / 1e6 / r.Elapsed.Seconds() }

// Open connects, and makes one request on each connection so that handshakes
// and a proxy's own dialling are over before a run.
func Open(e Endpoint, spec Spec) (*Session, error) {
	known, err := e.metadata(spec.Topics)
	if err != nil {
		return nil, fmt.Errorf("looking up the topics: %w", err)
	}
	s := &Session{spec: spec}
	for i := range spec.Connections {
		if err := s.connect(e, known.Topics, i); err != nil {
			s.Close()
			return nil, fmt.Errorf("connection %d of %d: %w", i+1, spec.Connections, err)
		}
	}
	return s, nil
}

func (s *Session) connect(e Endpoint, topics []kmsg.MetadataResponseTopic, connection int) error {
	c, err := e.dial()
	if err != nil {
		return err
	}
	next := &sender{conn: c}
	s.senders = append(s.senders, next)
	var m member
	if s.spec.API == kmsg.OffsetCommit || s.spec.API == kmsg.Heartbeat {
		if m, err = c.join(s.spec.Topics); err != nil {
			return err
		}
	}
	request := s.spec.request(topics, connection, m)
	next.frame, next.response = c.encode(request), request.ResponseKind()
	return next.once(s.spec)
}

// Close closes the connections.
func (s *Session) Close() {
	for _, sender := range s.senders {
		_ = sender.Close()
	}
}

// Once makes one request on each connection in turn.
func (s *Session) Once() error {
	for i, sender := range s.senders {
		if err := sender.once(s.spec); err != nil {
			return fmt.Errorf("connection %d of %d: %w", i+1, len(s.senders), err)
		}
	}
	return nil
}

func (s *sender) once(spec Spec) error {
	if err := s.call(s.frame, s.response); err != nil {
		return err
	}
	_, err := spec.check(s.response)
	return err
}

// Run sends on all connections for so long, then waits for the last replies.
func (s *Session) Run(duration time.Duration) (Result, error) {
	end := time.Now().Add(duration)
	return together(s.senders, func(sender *sender) (Result, error) { return sender.run(s.spec, end) })
}

// together runs all clients at once, and adds up their results.
func together[Client any](clients []Client, run func(Client) (Result, error)) (Result, error) {
	var (
		total   Result
		failure error
		mu      sync.Mutex
		group   sync.WaitGroup
	)
	start := time.Now()
	for _, client := range clients {
		group.Go(func() {
			result, err := run(client)
			mu.Lock()
			defer mu.Unlock()
			total.Requests += result.Requests
			total.Bytes += result.Bytes
			total.RoundTrips = append(total.RoundTrips, result.RoundTrips...)
			failure = cmp.Or(failure, err)
		})
	}
	group.Wait()
	total.Elapsed = time.Since(start)
	return total, failure
}

func (s *sender) run(spec Spec, end time.Time) (result Result, err error) {
	if err := s.SetDeadline(end.Add(timeout)); err != nil {
		return result, err
	}
	for {
		now := time.Now()
		for int(s.sent-s.received) < spec.InFlight && (now.Before(end) || result.Requests == 0) {
			if err := s.send(s.frame); err != nil {
				return result, err
			}
		}
		if s.sent == s.received {
			return result, nil
		}
		if err := s.receive(s.response); err != nil {
			return result, err
		}
		if spec.InFlight == 1 {
			result.RoundTrips = append(result.RoundTrips, time.Since(now))
		}
		size, err := spec.check(s.response)
		if err != nil {
			return result, err
		}
		result.Requests++
		result.Bytes += size
	}
}
