package neighbours

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/metrics"
)

// activeNamespaces returns metrics in which 1,000 namespaces have each produced, consumed in a group, been throttled and
// been refused. Their topics take all partition series.
func activeNamespaces() *metrics.Metrics {
	m := metrics.New()
	for i := range 1000 {
		client := event.Client{Namespace: fmt.Sprintf("team-%d-production", i)}
		traffic := m.Traffic(client.Namespace)
		for _, key := range []kmsg.Key{
			kmsg.ApiVersions, kmsg.Metadata, kmsg.InitProducerID, kmsg.Produce, kmsg.FindCoordinator, kmsg.JoinGroup,
			kmsg.SyncGroup, kmsg.Heartbeat, kmsg.OffsetFetch, kmsg.ListOffsets, kmsg.Fetch, kmsg.OffsetCommit,
		} {
			traffic.Request(event.Request{Key: key.Int16(), In: 123456789, Out: 123456789, Gateway: time.Microsecond, Upstream: time.Millisecond})
		}
		traffic.Throttled(kmsg.Produce.Int16(), time.Second)
		for topic := range 5 {
			traffic.Topic(fmt.Sprint("shop.checkout.orders.v", topic), 2).Wrote(0, 123456, 123456789)
		}
		m.Decided(event.Decision{Kind: event.Violation, Client: client, Policy: "standard", Rule: "naming.pattern"})
		m.Closed(event.Close{Client: client, Reason: event.ClientClosed})
	}
	return m
}

func scrapeSize(m *metrics.Metrics) int {
	reply := httptest.NewRecorder()
	promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{}).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return reply.Body.Len()
}

func TestACompactScrapeOfAThousandActiveNamespacesIsAtMostFiveMB(t *testing.T) {
	// The command adds each namespace's connections, and two series for each of up to five quotas, at under 90 bytes each.
	const added = 1000 * 11 * 90
	m := activeNamespaces()
	m.SetCompact(true)
	size := scrapeSize(m)
	t.Logf("%d bytes", size)
	if size < 1e6 || size+added > 5e6 {
		t.Errorf("the scrape has %d bytes, and the command adds up to %d", size, added)
	}
}

func BenchmarkScrape(b *testing.B) {
	m := activeNamespaces()
	for _, compact := range []bool{false, true} {
		b.Run(fmt.Sprint("compact=", compact), func(b *testing.B) {
			m.SetCompact(compact)
			var size int
			for b.Loop() {
				size = scrapeSize(m)
			}
			b.ReportMetric(float64(size)/1e6, "MB/scrape")
		})
	}
}
