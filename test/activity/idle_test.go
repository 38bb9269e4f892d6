package activity

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// BenchmarkAnIdleReplicasWrites reports what a replica writes to the store in a minute in which no record moves. One
// namespace has a waiting consumer, if any, and the other has no client.
func BenchmarkAnIdleReplicasWrites(b *testing.B) {
	for name, c := range map[string]struct {
		consumer bool
		quotas   string
	}{
		"no client":                        {false, "{ fetch_rate: 1MB/s, shared: true }"},
		"a waiting consumer":               {true, "{}"},
		"a waiting consumer, shared rates": {true, "{ fetch_rate: 1MB/s, shared: true }"},
	} {
		b.Run(name, func(b *testing.B) {
			kafka := rig.StartKafka(b, kfake.SeedTopics(1, "a-orders"))
			g := rig.StartGateway(b, strings.Replace(settings(kafka.Bootstrap()), "[a, b]", "[a, b], quotas: "+c.quotas, 1))
			if c.consumer {
				rig.Client(b, g.Address("a"), kgo.ConsumerGroup("mailer"), kgo.ConsumeTopics("orders"), kgo.FetchMaxWait(500*time.Millisecond))
			}
			stored := func() (records, bytes int64) {
				for _, topic := range []string{"_topicwarden.activity", "_topicwarden.rates"} {
					p := kafka.PartitionInfo(topic, 0)
					records, bytes = records+p.HighWatermark, bytes+p.NumBytes
				}
				return records, bytes
			}
			time.Sleep(15 * time.Second) // for what is written once
			recordsBefore, bytesBefore := stored()
			for b.Loop() {
				time.Sleep(time.Minute)
			}
			records, bytes := stored()
			b.ReportMetric(float64(records-recordsBefore)/float64(b.N), "records/min")
			b.ReportMetric(float64(bytes-bytesBefore)/float64(b.N), "B/min")
		})
	}
}
