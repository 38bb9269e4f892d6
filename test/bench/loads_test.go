//go:build bench && linux

package bench

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/load"
	"github.com/topicwarden/topicwarden/test/internal/report"
)

const (
	writeTopic = "bench.write"
	readTopic  = "bench.read"
	partitions = 4
)

// The figures that the targets and the chart refer to.
const (
	produceCPU   = "Produce, CPU ms per GB"
	fetchCPU     = "Fetch by name, CPU ms per GB"
	fetchByIDCPU = "Fetch by id, CPU ms per GB"
	smallCPU     = "Small Produce, CPU µs each"
	roundTripP50 = "Round trip p50, µs"
	roundTripP99 = "Round trip p99, µs"
	peakMemory   = "Peak resident memory, MB"
	idleMemory   = "Per idle connection, KB"
	idleHeld     = "Idle connections that held"
	collections  = "Garbage collections in steady traffic"
)

// workload is a load and how a turn at it is scored.
type workload struct {
	name  string
	spec  load.Spec
	score func(turn)
}

// turn is one run of one load on one route.
type turn struct {
	load.Result
	cpu time.Duration // 0: there is no proxy
	add func(figure string, value float64)
}

func workloads() []workload {
	fetch := load.Spec{API: kmsg.Fetch, Topics: []string{readTopic}, Bytes: 1 << 20, Connections: 4, InFlight: 1}
	fetchByID := fetch
	fetchByID.ByID = true
	return []workload{
		{"produce", produce(256<<10, 4, 5), scoreBulk(produceCPU, "Produce, MB/s")},
		{"fetch", fetch, scoreBulk(fetchCPU, "Fetch by name, MB/s")},
		{"fetch-id", fetchByID, scoreBulk(fetchByIDCPU, "Fetch by id, MB/s")},
		{"small", produce(100, 8, 5), scoreSmall},
		{"round-trip", produce(100, 1, 1), scoreRoundTrip},
	}
}

func produce(bytes, connections, inFlight int) load.Spec {
	return load.Spec{API: kmsg.Produce, Topics: []string{writeTopic}, Bytes: bytes, Connections: connections, InFlight: inFlight}
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func millisecondsPerGB(d time.Duration, bytes int) float64 {
	return d.Seconds() * 1e3 / (float64(bytes) / 1e9)
}

func scoreBulk(cost, speed string) func(turn) {
	return func(u turn) {
		if u.cpu > 0 {
			u.add(cost, millisecondsPerGB(u.cpu, u.Bytes))
		}
		u.add(speed, u.MBPerSecond())
	}
}

func scoreSmall(u turn) {
	if u.cpu > 0 {
		u.add(smallCPU, microseconds(u.cpu)/float64(u.Requests))
	}
	u.add("Small Produce, per second", float64(u.Requests)/u.Elapsed.Seconds())
}

func scoreRoundTrip(u turn) {
	times := make([]float64, len(u.RoundTrips))
	for i, d := range u.RoundTrips {
		times[i] = microseconds(d)
	}
	u.add(roundTripP50, report.Quantile(times, 0.5))
	u.add(roundTripP99, report.Quantile(times, 0.99))
}

func (r *route) open(t *testing.T, spec load.Spec) *load.Session {
	t.Helper()
	session, err := load.Open(r.broker, spec)
	if err != nil {
		t.Fatalf("%s: %v", r.name, err)
	}
	return session
}

func (r *route) run(t *testing.T, session *load.Session, length time.Duration) (u turn) {
	t.Helper()
	var err error
	u.cpu = r.cpuDuring(t, func() { u.Result, err = session.Run(length) })
	if err != nil {
		t.Fatalf("%s: %v", r.name, err)
	}
	return u
}

// cpuDuring returns the CPU time that the route's proxy, if any, uses during work.
func (r *route) cpuDuring(t *testing.T, work func()) time.Duration {
	if r.pid == 0 {
		work()
		return 0
	}
	before := cpuTime(t, r.pid)
	work()
	return cpuTime(t, r.pid) - before
}

// take gives the route a turn, on fresh connections whose windows have opened.
func (r *route) take(t *testing.T, spec load.Spec, length time.Duration) turn {
	t.Helper()
	session := r.open(t, spec)
	defer session.Close()
	r.run(t, session, length/15)
	return r.run(t, session, length)
}

// fillTopics goes through the route, so that a proxy may map the names as it likes.
func fillTopics(t *testing.T, e load.Endpoint) {
	createTopic(t, e, writeTopic, map[string]string{"segment.bytes": "33554432", "retention.bytes": "1"})
	if createTopic(t, e, readTopic, nil) {
		fillTopic(t, e, readTopic, 2<<20)
	}
}

// createTopic is false if the topic was there already.
func createTopic(t *testing.T, e load.Endpoint, name string, configs map[string]string) bool {
	created, err := e.Create(name, partitions, configs)
	testkit.Must(t, err)
	harness.Eventually(t, func() error { // until the partitions have their leader
		session, err := load.Open(e, load.Spec{API: kmsg.Produce, Topics: []string{name}, Bytes: 1, Connections: partitions})
		if err == nil {
			session.Close()
		}
		return err
	})
	return created
}

func fillTopic(t *testing.T, e load.Endpoint, name string, bytesPerPartition int) {
	const batch = 16 << 10
	session, err := load.Open(e, load.Spec{API: kmsg.Produce, Topics: []string{name}, Bytes: batch, Connections: partitions})
	testkit.Must(t, err)
	defer session.Close()
	for range bytesPerPartition / batch {
		testkit.Must(t, session.Once())
	}
}
