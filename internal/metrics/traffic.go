package metrics

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
)

// unknownKey stands for every API key that kmsg has no name for.
const unknownKey = kmsg.MaxKey + 1

// traffic meters one namespace. Namespaces share no memory that the data lane writes.
type traffic struct {
	name       string
	writes     *partitionWrites
	apis       [unknownKey + 1]atomic.Pointer[apiMeter]
	violations atomic.Uint64
	untracked  atomic.Uint64 // records that no partition's series counts
	history    history
}

// apiMeter counts one API's requests in one namespace. Their number is the gateway histogram's count.
type apiMeter struct {
	in, out           atomic.Uint64
	gateway, upstream histogram
	throttled, paused atomic.Uint64 // requests, and microseconds
}

func (m *Metrics) traffic(namespace string) *traffic {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.namespaces[namespace]
	if t == nil {
		t = &traffic{name: namespace, writes: m.writes}
		t.history.add(totals{at: time.Now()})
		m.namespaces[namespace] = t
	}
	return t
}

func (m *Metrics) allTraffic() []*traffic {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.namespaces))
}

// api returns the meter of an API, and makes it on first use.
func (t *traffic) api(key int16) *apiMeter {
	if key < 0 || key > unknownKey {
		key = unknownKey
	}
	slot := &t.apis[key]
	if a := slot.Load(); a != nil {
		return a
	}
	slot.CompareAndSwap(nil, new(apiMeter))
	return slot.Load()
}

func (t *traffic) Request(r event.Request) {
	a := t.api(r.Key)
	a.in.Add(uint64(r.In))
	a.out.Add(uint64(r.Out))
	a.gateway.observe(&gatewayBounds, r.Gateway)
	if r.Upstream > 0 {
		a.upstream.observe(&upstreamBounds, r.Upstream)
	}
}

func (t *traffic) Throttled(key int16, pause time.Duration) {
	a := t.api(key)
	a.throttled.Add(1)
	a.paused.Add(uint64(pause.Microseconds()))
}

func (t *traffic) Topic(name string, partitions int32) event.TopicMeter {
	return t.writes.meter(topicKey{t.name, name}, int(partitions), &t.untracked)
}

func (m *Metrics) scrapeTraffic(s Scrape) {
	var (
		requests  = s.Counter("requests_total", "Requests finished.", "namespace", "api")
		in        = s.Counter("request_bytes_total", "Bytes read from clients.", "namespace", "api")
		out       = s.Counter("reply_bytes_total", "Bytes written to clients.", "namespace", "api")
		throttled = s.Counter("throttled_requests_total", "Requests that a rate quota slowed.", "namespace", "api")
		paused    = s.Counter("throttled_seconds_total", "Pauses that rate quotas imposed.", "namespace", "api")
		untracked = s.Counter("untracked_records_total", "Records that no partition's series counts, such as those beyond the cap on series.", "namespace")
		gateway   = s.family(prometheus.UntypedValue, "request_gateway_seconds", "Time that a request spent in the gateway, look-ups included.", "namespace", "api")
		upstream  = s.family(prometheus.UntypedValue, "request_upstream_seconds", "Time that a forwarded request waited for its broker.", "namespace", "api")
	)
	counts, latencies := map[series]*apiMeter{}, map[series]*apiMeter{}
	compact := m.compact.Load()
	for _, t := range m.allTraffic() {
		if t.name != "" {
			untracked.Set(float64(t.untracked.Load()), t.name)
		}
		for key := range t.apis {
			if a := t.apis[key].Load(); a != nil {
				forCounts, forLatencies := seriesOf(t.name, kmsg.Key(key), compact)
				counts[forCounts], latencies[forLatencies] = counts[forCounts].plus(a), latencies[forLatencies].plus(a)
			}
		}
	}
	for at, a := range counts {
		requests.Set(float64(a.gateway.count()), at.namespace, at.api)
		in.Set(float64(a.in.Load()), at.namespace, at.api)
		out.Set(float64(a.out.Load()), at.namespace, at.api)
		if n := a.throttled.Load(); n > 0 || at.api == kmsg.Produce.Name() || at.api == kmsg.Fetch.Name() {
			throttled.Set(float64(n), at.namespace, at.api)
			paused.Set(float64(a.paused.Load())/1e6, at.namespace, at.api)
		}
	}
	for at, a := range latencies {
		a.gateway.scrape(gateway, &gatewayBounds, at.namespace, at.api)
		a.upstream.scrape(upstream, &upstreamBounds, at.namespace, at.api)
	}
}

// series is the labels under which requests are shown.
type series struct{ namespace, api string }

// seriesOf says where a namespace's requests of one API are shown. A compact scrape adds up the counts of the APIs that
// carry no records, and the latencies of all namespaces.
func seriesOf(namespace string, key kmsg.Key, compact bool) (counts, latencies series) {
	counts = series{namespace, key.Name()}
	latencies = counts
	if compact {
		latencies.namespace = ""
		if key != kmsg.Produce && key != kmsg.Fetch && key != kmsg.ShareFetch {
			counts.api = "Other"
		}
	}
	return counts, latencies
}

// plus returns the sum of two meters, and changes neither. The first may be nil.
func (a *apiMeter) plus(b *apiMeter) *apiMeter {
	if a == nil {
		return b
	}
	sum := new(apiMeter)
	for _, part := range []*apiMeter{a, b} {
		sum.in.Add(part.in.Load())
		sum.out.Add(part.out.Load())
		sum.throttled.Add(part.throttled.Load())
		sum.paused.Add(part.paused.Load())
		sum.gateway.add(&part.gateway)
		sum.upstream.add(&part.upstream)
	}
	return sum
}
