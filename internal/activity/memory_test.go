package activity

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/access"
)

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkAHundredThousandPairs reports the memory of so many clients and topics, each described and then written. They are
// spread over namespaces, so that none is folded.
func BenchmarkAHundredThousandPairs(b *testing.B) {
	const pairs, namespaces = 100_000, 25
	for _, topics := range []int{1, 2, 5, 10, 100} {
		b.Run(fmt.Sprint(topics, " topics a client"), func(b *testing.B) {
			for b.Loop() {
				before, now := heapInUse(), time.Now()
				var recorders [namespaces]*Recorder
				for i := range recorders {
					recorders[i] = NewRecorder(now)
				}
				for i := range pairs / topics {
					m := recorders[i%namespaces].Meter(Client{
						Principal: "shop-orders", ID: fmt.Sprint("orders-service-producer-", i), Software: "apache-kafka-java", Version: "4.1.0",
						Host: fmt.Sprintf("10.0.%d.%d", i/256%256, i%256),
					}, now)
					for topic := range topics {
						name := fmt.Sprint("shop.orders.confirmed.", i%50+topic)
						m.Use(Action{access.Describe, access.Topic, name}, 0, now)
						m.Use(Action{access.Write, access.Topic, name}, 100, now)
					}
				}
				b.ReportMetric((heapInUse()-before)/1e6, "MB")
				for _, r := range recorders {
					if r.uses != 2*pairs/namespaces {
						b.Fatalf("a namespace holds %d uses", r.uses)
					}
				}
			}
		})
	}
}
