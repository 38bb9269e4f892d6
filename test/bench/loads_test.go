//go:build bench && linux

package bench

import (
	"slices"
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
	produceCPU    = "Produce, CPU ms per GB"
	fetchCPU      = "Fetch by name, CPU ms per GB"
	fetchByIDCPU  = "Fetch by id, CPU ms per GB"
	fetchAliasCPU = "Fetch by name beside an alias, CPU ms per GB"
	loneCPU       = "One small Produce at a time, CPU µs"
	commitCPU     = "OffsetCommit, CPU µs each"
	heartbeatCPU  = "Heartbeat, CPU µs each"
	metadataCPU   = "Metadata for one topic, CPU µs each"
	mixedCPU      = "2,000 clients, CPU µs per request"
	smallCPU      = "Small Produce, CPU µs each"
	roundTripP50  = "Round trip p50, µs"
	roundTripP99  = "Round trip p99, µs"
	peakMemory    = "Peak resident memory, MB"
	idleMemory    = "Per idle connection, KB"
	idleHeld      = "Idle connections that held"
	collections   = "Garbage collections in Produce and Fetch"
)

// workload is a load and how a turn at it is scored.
type workload struct {
	name  string
	spec  load.Spec
	score func(turn)
	// everyRoute adds the routes with TLS and with no proxy, which the other loads leave out to save time.
	everyRoute bool
	aliased    bool // in a gateway's namespace that has an alias, though the load does not name it
	noGarbage  bool // the gateway should never collect garbage under it
}

// runsOn says whether the route takes turns at the load. One that -routes names takes turns at every load.
func (w workload) runsOn(r *route) bool { return w.everyRoute || r.takesEveryLoad() }

func (r *route) takesEveryLoad() bool { return *routesFlag != "" || r.name != direct && r.trust == nil }

// skipsExtras says whether the route leaves out the steps gc and tools, to save time.
func (r *route) skipsExtras() bool { return *routesFlag == "" && r.name == gatewayFull }

func filter(routes []*route, keep func(*route) bool) []*route {
	return slices.DeleteFunc(slices.Clone(routes), func(r *route) bool { return !keep(r) })
}

// via returns the route as the load enters it.
func (w workload) via(r *route) *route {
	if !w.aliased || r.aliased == nil {
		return r
	}
	entered := *r
	entered.broker = r.aliased.broker
	return &entered
}

// runner is a load's open connections.
type runner interface {
	Run(time.Duration) (load.Result, error)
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
	control := func(api kmsg.Key, topics ...string) load.Spec {
		return load.Spec{API: api, Topics: topics, Connections: 8, InFlight: 1}
	}
	return []workload{
		{name: "produce", spec: produce(256<<10, 4, 5), score: scoreBulk(produceCPU, "Produce, MB/s"), everyRoute: true, noGarbage: true},
		{name: "fetch", spec: fetch, score: scoreBulk(fetchCPU, "Fetch by name, MB/s"), noGarbage: true},
		{name: "fetch-id", spec: fetchByID, score: scoreBulk(fetchByIDCPU, "Fetch by id, MB/s"), everyRoute: true, noGarbage: true},
		{name: "fetch-alias", spec: fetch, score: scoreBulk(fetchAliasCPU, "Fetch by name beside an alias, MB/s"), aliased: true},
		{name: "small", spec: produce(100, 8, 5), score: scoreRequests(smallCPU, "Small Produce, per second"), everyRoute: true, noGarbage: true},
		{name: "round-trip", spec: produce(100, 1, 1), score: scoreRoundTrip, everyRoute: true, noGarbage: true},
		{name: "commit", spec: control(kmsg.OffsetCommit, readTopic), score: scoreRequests(commitCPU, "OffsetCommit, per second")},
		{name: "heartbeat", spec: control(kmsg.Heartbeat), score: scoreRequests(heartbeatCPU, "Heartbeat, per second")},
		{name: "metadata", spec: control(kmsg.Metadata, readTopic), score: scoreRequests(metadataCPU, "Metadata for one topic, per second")},
	}
}

// measure gives each route its turns at the load.
func (w workload) measure(t *testing.T, routes []*route, results *report.Report) {
	// The broker's compiler needs a few seconds of each load.
	for _, r := range routes {
		w.via(r).take(t, w.spec, 3**duration/time.Duration(len(routes)))
	}
	for r := range interleave(routes) {
		w.via(r).take(t, w.spec, *duration).record(results, r, w.score)
	}
	for _, r := range routes {
		if r.profiled() {
			session := w.via(r).open(t, w.spec)
			r.profile(t, w.name, session)
			session.Close()
		}
	}
}

func (u turn) record(results *report.Report, r *route, score func(turn)) {
	u.add = func(figure string, value float64) { results.Add(figure, r.name, value) }
	score(u)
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

func scoreRequests(cost, speed string) func(turn) {
	return func(u turn) {
		if u.cpu > 0 {
			u.add(cost, microseconds(u.cpu)/float64(u.Requests))
		}
		u.add(speed, float64(u.Requests)/u.Elapsed.Seconds())
	}
}

func scoreRoundTrip(u turn) {
	scoreRequests(loneCPU, "One small Produce at a time, per second")(u)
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

func (r *route) run(t *testing.T, session runner, length time.Duration) (u turn) {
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
