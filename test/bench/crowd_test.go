//go:build bench && linux

package bench

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/report"
)

// TestRatesOfACrowd starts so many real clients at once that some are turned away. With their default retries, each
// must still write its record, and then read one.
func TestRatesOfACrowd(t *testing.T) {
	misses := countMisses(t)
	const crowd, size, rate = 40, 500_000, 1e6
	kafka, address := harness.StartKafka(t, harness.KafkaOptions{}), harness.ListenAddress(t)
	_, err := kafka.Admin(t).CreateTopic(t.Context(), 1, 1, nil, "a.t")
	testkit.Must(t, err)
	g := harness.StartGateway(t, harness.GatewayOptions{Binary: *binary, Config: fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "a.{topic}" } } }
namespaces: { a: { quotas: { produce_rate: 1MB/s, fetch_rate: 1MB/s } } }
listeners: [{ address: %q }]`, kafka.Bootstrap(), address)})
	value := strings.Repeat("x", size)

	var results report.Report
	together := func(what string, franz func() error, others ...harness.Command) {
		var clients sync.WaitGroup
		for _, command := range others {
			clients.Go(func() { command.MustRun(t) })
		}
		start := time.Now()
		for range crowd {
			clients.Go(func() {
				if err := franz(); err != nil {
					t.Error(what, err)
				}
			})
		}
		clients.Wait()
		got := float64((crowd+len(others))*size) / time.Since(start).Seconds()
		t.Logf("%s: %.0f connections turned away so far", what, g.Metric(t, "topicwarden_connections_closed_total", `reason="over_limit"`))
		figure := what + ", MB/s"
		results.Add(figure, "a crowd", got/1e6)
		outcome, missed := results.Targets(report.Target{Figure: figure, Subject: "a crowd", AtLeast: 0.8 * rate / 1e6, AtMost: 1.2 * rate / 1e6})
		fmt.Printf("\n%s\n", outcome)
		*misses += missed
	}
	together("Produce", func() error {
		client := harness.Client(t, address, kgo.ProducerBatchCompression(kgo.NoCompression()))
		return client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: []byte(value)}).FirstErr()
	},
		harness.Command{Args: []string{"kcat", "-b", address, "-t", "t", "-P"}, Stdin: value},
		kafka.Version.Tool(t, "ProducerPerformance", "--topic", "t", "--num-records", "1", "--record-size", fmt.Sprint(size),
			"--throughput", "-1", "--producer-props", "bootstrap.servers="+address))

	ends, err := kafka.Admin(t).ListEndOffsets(t.Context(), "a.t")
	testkit.Must(t, err)
	if written := ends["a.t"][0].Offset; written != crowd+2 {
		t.Fatalf("%d records were written, want %d", written, crowd+2)
	}

	last := fmt.Sprint(crowd + 1)
	together("Fetch", func() error {
		client := harness.Client(t, address, kgo.ConsumeTopics("t"), kgo.ConsumeResetOffset(kgo.NewOffset().At(crowd+1)))
		return client.PollFetches(t.Context()).Err()
	},
		harness.Command{Args: []string{"kcat", "-b", address, "-t", "t", "-C", "-o", last, "-c", "1"}},
		kafka.Version.Tool(t, "consumer.ConsoleConsumer", "--bootstrap-server", address, "--topic", "t", "--partition", "0", "--offset", last, "--max-messages", "1"))
}
