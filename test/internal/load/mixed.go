package load

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The pace of a client. A consumer's is the Java client's default.
const (
	produceEvery   = time.Second
	heartbeatEvery = 3 * time.Second
	commitEvery    = 5 * time.Second
	metadataEvery  = 30 * time.Second
	fetchWait      = 500 * time.Millisecond
	mixedBatch     = 1 << 10
)

// Mixed is many producers and consumers at an application's pace, each with a client id of its own. A consumer has one
// connection that follows a partition in a fetch session, and one to its group's coordinator.
type Mixed struct{ conns []*pacedConn }

// pacedConn is a connection that repeats its tasks or, if it has none, a Fetch.
type pacedConn struct {
	*conn
	tasks []*task
	fetch *kmsg.FetchRequest
	// topics is the Fetch's one partition, which a session names only when the offset has moved.
	topics []kmsg.FetchRequestTopic
}

type task struct {
	sender
	spec  Spec
	every time.Duration
	due   time.Time
}

// OpenMixed connects so many pairs of a producer and a consumer, and spreads them over the partitions of empty topics.
func OpenMixed(e Endpoint, topics []string, pairs int) (*Mixed, error) {
	known, err := e.metadata(topics)
	if err != nil {
		return nil, fmt.Errorf("looking up the topics: %w", err)
	}
	m := &Mixed{}
	var setups []func() error
	for i := range pairs {
		var conns [3]*pacedConn
		for j, role := range []string{"producer", "consumer", "consumer"} {
			c, err := e.dial()
			if err != nil {
				m.Close()
				return nil, fmt.Errorf("pair %d of %d: %w", i+1, pairs, err)
			}
			c.clientID = fmt.Sprintf("bench-%s-%d", role, i)
			conns[j] = &pacedConn{conn: c}
			m.conns = append(m.conns, conns[j])
		}
		setups = append(setups, func() error {
			return setUpPair(conns[0], conns[1], conns[2], known.Topics[i%len(topics)], i/len(topics))
		})
		// A few at a time, or the dials would overflow a listener's backlog.
		if len(setups) == 16 || i == pairs-1 {
			if _, err := together(setups, func(setUp func() error) (Result, error) { return Result{}, setUp() }); err != nil {
				m.Close()
				return nil, err
			}
			setups = nil
		}
	}
	return m, nil
}

func setUpPair(producer, fetcher, coordinator *pacedConn, topic kmsg.MetadataResponseTopic, partition int) error {
	topics, names := []kmsg.MetadataResponseTopic{topic}, []string{*topic.Topic}
	m, err := coordinator.join(names)
	if err != nil {
		return err
	}
	repeat := func(c *pacedConn, spec Spec, every time.Duration) error {
		request := spec.request(topics, partition, m)
		t := &task{sender{c.conn, c.encode(request), request.ResponseKind()}, spec, every, time.Now().Add(rand.N(every))}
		c.tasks = append(c.tasks, t)
		return t.once(spec)
	}
	fetcher.fetch = Spec{API: kmsg.Fetch, Bytes: 1 << 20, ByID: true}.request(topics, partition, m).(*kmsg.FetchRequest)
	fetcher.fetch.SessionEpoch, fetcher.topics = 0, fetcher.fetch.Topics
	_, err = fetcher.poll() // opens the session, without waiting for records
	fetcher.fetch.MinBytes, fetcher.fetch.MaxWaitMillis = 1, int32(fetchWait.Milliseconds())
	return cmp.Or(err,
		repeat(producer, Spec{API: kmsg.Produce, Topics: names, Bytes: mixedBatch}, produceEvery),
		repeat(producer, Spec{API: kmsg.Metadata, Topics: names}, metadataEvery),
		repeat(coordinator, Spec{API: kmsg.Heartbeat}, heartbeatEvery),
		repeat(coordinator, Spec{API: kmsg.OffsetCommit, Topics: names}, commitEvery),
		repeat(coordinator, Spec{API: kmsg.Metadata, Topics: names}, metadataEvery))
}

// Close closes the connections.
func (m *Mixed) Close() {
	for _, c := range m.conns {
		_ = c.Close()
	}
}

// Run lets the clients work for so long, then waits for the last replies. The result's bytes are those fetched.
func (m *Mixed) Run(duration time.Duration) (Result, error) {
	start := time.Now()
	result, err := together(m.conns, func(c *pacedConn) (Result, error) {
		if c.fetch != nil {
			return c.follow(start.Add(duration))
		}
		return c.repeat(start, start.Add(duration))
	})
	if err == nil && duration > produceEvery && result.Bytes == 0 {
		err = errors.New("the consumers got no records")
	}
	return result, err
}

func (c *pacedConn) repeat(start, end time.Time) (result Result, err error) {
	// What fell due between runs is skipped, and each task keeps its phase.
	for _, t := range c.tasks {
		for t.due.Before(start) {
			t.due = t.due.Add(t.every)
		}
	}
	for {
		t := slices.MinFunc(c.tasks, func(a, b *task) int { return a.due.Compare(b.due) })
		if t.due.After(end) {
			return result, nil
		}
		time.Sleep(time.Until(t.due))
		if err := t.once(t.spec); err != nil {
			return result, err
		}
		t.due = t.due.Add(t.every)
		result.Requests++
	}
}

func (c *pacedConn) follow(end time.Time) (result Result, err error) {
	for time.Now().Before(end) {
		fetched, err := c.poll()
		if err != nil {
			return result, err
		}
		result.Requests++
		result.Bytes += fetched
	}
	return result, nil
}

// poll makes the session's next Fetch, and returns the bytes of its records.
func (c *pacedConn) poll() (int, error) {
	reply, err := exchange[*kmsg.FetchResponse](c.conn, c.fetch)
	if err != nil {
		return 0, err
	}
	_, fetched, err := tally(reply)
	switch {
	case err != nil:
		return 0, fmt.Errorf("a Fetch reply holds an error: %w", err)
	case reply.SessionID == 0:
		return 0, errors.New("the broker gave no fetch session")
	}
	c.fetch.SessionID, c.fetch.Topics = reply.SessionID, nil
	c.fetch.SessionEpoch++
	if fetched > 0 {
		c.fetch.Topics = c.topics
		c.topics[0].Partitions[0].FetchOffset = reply.Topics[0].Partitions[0].HighWatermark
	}
	return fetched, nil
}
