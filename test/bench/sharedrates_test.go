//go:build bench && linux

package bench

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/load"
	"github.com/topicwarden/topicwarden/test/internal/report"
)

// replica is one of several gateways that share a rate, with the client that loads it.
type replica struct {
	*route
	offered atomic.Int64 // bytes a second
	stop    func()       // ends the client
}

// TestRatesAcrossReplicas offers three replicas twice a shared rate, split 90/5/5. Then the busy one is killed, and its
// load moves to the second.
func TestRatesAcrossReplicas(t *testing.T) {
	const (
		quota           = quotaMB * 1_000_000
		settling, watch = 5 * time.Second, 5 * time.Second
		all, fewer      = "90/5/5", "from 5 s after losing the busy one"
	)
	kafka := startKafka(t)
	var (
		results report.Report
		targets []report.Target
	)
	for _, c := range []struct {
		figure string
		spec   load.Spec
	}{
		{"Produce over all replicas, MB/s", produce(128<<10, 1, 1)},
		{"Fetch over all replicas, MB/s", load.Spec{API: kmsg.Fetch, Topics: []string{readTopic}, Bytes: 128 << 10, Connections: 1, InFlight: 1}},
	} {
		replicas := []*replica{startReplica(t, kafka), startReplica(t, kafka), startReplica(t, kafka)}
		var passed atomic.Int64
		for i, percent := range []int64{90, 5, 5} {
			replicas[i].offered.Store(2 * quota * percent / 100)
			replicas[i].startClient(t, c.spec, &passed)
		}
		measure := func(subject string) {
			time.Sleep(settling)
			start, before := time.Now(), passed.Load()
			time.Sleep(watch)
			results.Add(c.figure, subject, float64(passed.Load()-before)/1e6/time.Since(start).Seconds())
			targets = append(targets, report.Target{Figure: c.figure, Subject: subject, AtLeast: 0.9 * quotaMB, AtMost: 1.1 * quotaMB})
		}
		measure(all)
		replicas[0].stop()
		replicas[0].gateway.Kill()
		replicas[1].offered.Add(replicas[0].offered.Load())
		measure(fewer)
		for _, r := range replicas[1:] {
			r.stop()
			r.gateway.Stop(t)
		}
	}
	outcomes, missed := results.Targets(targets...)
	fmt.Printf("\nEach figure is over %v.\n\n%s\n", watch, outcomes)
	if missed > 0 {
		t.Errorf("%d targets were missed", missed)
	}
}

func startReplica(t *testing.T, kafka *harness.Kafka) *replica {
	r := &route{name: "replica", bootstrap: harness.ListenAddress(t)}
	r.gateway = harness.StartGateway(t, harness.GatewayOptions{Binary: *binary, Config: fmt.Sprintf(`
clusters:
  bench: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" }, store: {} }
namespaces:
  limited: { tenant: limited, quotas: { produce_rate: %[2]dMB/s, fetch_rate: %[2]dMB/s, shared: true } }
listeners: [{ address: %q }]
`, kafka.Bootstrap(), quotaMB, r.bootstrap)})
	r.findBroker(t)
	fillTopics(t, r.broker)
	return &replica{route: r}
}

// startClient offers the replica its load, and adds what gets through to passed. It ignores throttle times, and does not
// make up for more than a moment of lost time.
func (r *replica) startClient(t *testing.T, spec load.Spec, passed *atomic.Int64) {
	ctx, cancel := context.WithCancel(t.Context())
	session := r.open(t, spec)
	var running sync.WaitGroup
	running.Go(func() {
		defer session.Close()
		for due := time.Now(); ctx.Err() == nil; time.Sleep(time.Until(due)) {
			result, err := session.Run(0) // one request
			if err != nil {
				t.Error(err)
				return
			}
			passed.Add(int64(result.Bytes))
			due = due.Add(time.Duration(result.Bytes) * time.Second / time.Duration(r.offered.Load()))
			if earliest := time.Now().Add(-100 * time.Millisecond); due.Before(earliest) {
				due = earliest
			}
		}
	})
	r.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(r.stop)
}
