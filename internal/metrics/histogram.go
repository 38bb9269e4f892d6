package metrics

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// bounds are a histogram's upper bounds, in rising order. They are few, since each costs a series for every
// namespace and API.
type bounds [10]time.Duration

// The gateway's own work takes microseconds, or as long as a look-up. A broker may take seconds to answer a Fetch
// or JoinGroup.
var (
	gatewayBounds = bounds{
		5 * time.Microsecond, 20 * time.Microsecond, 50 * time.Microsecond, 100 * time.Microsecond, 250 * time.Microsecond,
		time.Millisecond, 5 * time.Millisecond, 25 * time.Millisecond, 100 * time.Millisecond, time.Second,
	}
	upstreamBounds = bounds{
		500 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond, 10 * time.Millisecond, 25 * time.Millisecond,
		100 * time.Millisecond, 250 * time.Millisecond, time.Second, 5 * time.Second, 30 * time.Second,
	}
)

// histogram takes two atomic additions an observation, where the Prometheus client's takes four and a search
// over floats. The price is that a scrape may see a count without its share of the sum.
type histogram struct {
	// micros is the sum. In nanoseconds, 20,000 waiting consumers would overflow it in ten days.
	micros  atomic.Uint64
	buckets [len(bounds{}) + 1]atomic.Uint64
}

func (h *histogram) observe(b *bounds, d time.Duration) {
	i := 0
	for i < len(b) && d > b[i] {
		i++
	}
	h.buckets[i].Add(1)
	if micros := (d + time.Microsecond/2) / time.Microsecond; micros > 0 {
		h.micros.Add(uint64(micros))
	}
}

func (h *histogram) add(other *histogram) {
	h.micros.Add(other.micros.Load())
	for i := range h.buckets {
		h.buckets[i].Add(other.buckets[i].Load())
	}
}

func (h *histogram) count() (n uint64) {
	for i := range h.buckets {
		n += h.buckets[i].Load()
	}
	return n
}

func (h *histogram) scrape(f Family, b *bounds, labels ...string) {
	var count uint64
	cumulative := make(map[float64]uint64, len(b))
	for i, bound := range b {
		count += h.buckets[i].Load()
		cumulative[bound.Seconds()] = count
	}
	count += h.buckets[len(b)].Load()
	f.send(prometheus.NewConstHistogram(f.desc, count, float64(h.micros.Load())/1e6, cumulative, labels...))
}
