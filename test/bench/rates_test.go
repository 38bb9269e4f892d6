//go:build bench && linux

package bench

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/load"
	"github.com/topicwarden/topicwarden/test/internal/report"
)

const (
	quotaMB = 5
	// burst is how long a limited client runs before it is measured, to spend what it had saved up.
	burst = 3 * time.Second
)

// unlimitedClient sends or reads as fast as it can through a route until ctx ends, and counts the bytes.
type unlimitedClient func(ctx context.Context, t *testing.T, r *route, bytes *atomic.Int64)

// TestRates holds one namespace to a rate, with a client that honours throttle
// times and one that ignores them, while a neighbour runs flat out.
func TestRates(t *testing.T) {
	misses := countMisses(t)
	kafka := startKafka(t)
	limited, neighbour := &route{name: "limited", bootstrap: harness.ListenAddress(t)}, &route{name: "neighbour", bootstrap: harness.ListenAddress(t)}
	harness.StartGateway(t, harness.GatewayOptions{Binary: *binary, Config: fmt.Sprintf(`
clusters:
  bench: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" } }
namespaces:
  limited: { tenant: limited, quotas: { produce_rate: %[2]dMB/s, fetch_rate: %[2]dMB/s } }
  neighbour: { tenant: neighbour }
listeners:
  - { address: %q, namespace: limited }
  - { address: %q, namespace: neighbour }
`, kafka.Bootstrap(), quotaMB, limited.bootstrap, neighbour.bootstrap)})
	for _, r := range []*route{limited, neighbour} {
		r.findBroker(t)
		fillTopics(t, r.broker)
	}
	// This is written past the gateway's quota: enough for the consumer to read at twice its rate.
	turnLength := 2 * *duration // long enough to even out a throttled client's pauses
	length := burst + 2*turnLength
	fillTopic(t, load.Endpoint{Address: kafka.Bootstrap()}, "limited-"+readTopic, 2*quotaMB*1e6*int(length.Seconds()+1)/partitions)

	bulkProduce, bulkFetch := workloads()[0].spec, workloads()[1].spec
	smallFetch := load.Spec{API: kmsg.Fetch, Topics: []string{readTopic}, Bytes: 128 << 10, Connections: 2, InFlight: 1}
	var (
		results report.Report
		targets []report.Target
	)
	const alone, beside = "neighbour alone", "neighbour beside it"
	for _, c := range []struct {
		figure    string
		limited   unlimitedClient
		neighbour load.Spec
	}{
		{"Produce by franz-go, MB/s", producer, bulkProduce},
		{"Produce ignoring throttle times, MB/s", ignoringThrottle(produce(32<<10, 2, 5)), bulkProduce},
		{"Fetch by franz-go, MB/s", consumer, bulkFetch},
		{"Fetch ignoring throttle times, MB/s", ignoringThrottle(smallFetch), bulkFetch},
	} {
		t.Log(c.figure)
		// The two kinds of turn alternate and swap places, so that drift does not read as an effect. Each follows the
		// same pause.
		neighbour.take(t, c.neighbour, turnLength)
		for turn := range interleave([]*route{neighbour, limited}) {
			if turn == neighbour {
				time.Sleep(burst)
				results.Add(c.figure, alone, neighbour.take(t, c.neighbour, turnLength).MBPerSecond())
				continue
			}
			var got taken
			c.limited.during(t, limited, &got, func() {
				results.Add(c.figure, beside, neighbour.take(t, c.neighbour, turnLength).MBPerSecond())
			})
			results.Add(c.figure, limited.name, float64(got.bytes)/1e6/got.time.Seconds())
		}
		targets = append(targets,
			report.Target{Figure: c.figure, Subject: limited.name, AtLeast: 0.9 * quotaMB, AtMost: 1.1 * quotaMB},
			report.Target{Figure: c.figure, Subject: beside, Baseline: alone, AtLeast: 0.9})
	}
	outcomes, missed := results.Targets(targets...)
	fmt.Printf("\n%s.\n\n%s\n%s\n", describeMachine(), results.Table(alone, alone, beside), outcomes)
	*misses += missed
}

type taken struct {
	bytes int64
	time  time.Duration
}

// during adds to total what g gets while work runs.
func (g unlimitedClient) during(t *testing.T, r *route, total *taken, work func()) {
	var bytes atomic.Int64
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		g(ctx, t, r, &bytes)
	}()
	defer func() {
		stop()
		<-done
	}()
	time.Sleep(burst)
	start, before := time.Now(), bytes.Load()
	work()
	total.bytes += bytes.Load() - before
	total.time += time.Since(start)
}

// ignoringThrottle is a raw load, which does not pause for throttle times.
func ignoringThrottle(spec load.Spec) unlimitedClient {
	return func(ctx context.Context, t *testing.T, r *route, bytes *atomic.Int64) {
		session, err := load.Open(r.broker, spec)
		if err == nil {
			defer session.Close()
		}
		for err == nil && ctx.Err() == nil {
			var result load.Result
			result, err = session.Run(50 * time.Millisecond)
			bytes.Add(int64(result.Bytes))
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func producer(ctx context.Context, t *testing.T, r *route, bytes *atomic.Int64) {
	client := harness.Client(t, r.bootstrap, kgo.DefaultProduceTopic(writeTopic), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(64<<10), kgo.MaxBufferedBytes(512<<10))
	value := make([]byte, 4096)
	for ctx.Err() == nil {
		client.Produce(t.Context(), kgo.SliceRecord(value), func(_ *kgo.Record, err error) {
			if err != nil {
				t.Errorf("a limited producer lost a record: %v", err)
			}
			bytes.Add(int64(len(value)))
		})
	}
	if err := client.Flush(t.Context()); err != nil {
		t.Error(err)
	}
}

func consumer(ctx context.Context, t *testing.T, r *route, bytes *atomic.Int64) {
	client := harness.Client(t, r.bootstrap, kgo.ConsumeTopics(readTopic), kgo.FetchMaxBytes(256<<10))
	defer client.PurgeTopicsFromConsuming(readTopic)
	for {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			return
		}
		if err := fetches.Err(); err != nil {
			t.Error(err)
			return
		}
		fetches.EachRecord(func(record *kgo.Record) { bytes.Add(int64(len(record.Value))) })
	}
}
