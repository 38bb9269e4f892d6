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
	for _, t := range m.allTraffic() {
		if t.name != "" {
			untracked.Set(float64(t.untracked.Load()), t.name)
		}
		for key := range t.apis {
			a := t.apis[key].Load()
			if a == nil {
				continue
			}
			api := kmsg.NameForKey(int16(key))
			requests.Set(float64(a.gateway.count()), t.name, api)
			in.Set(float64(a.in.Load()), t.name, api)
			out.Set(float64(a.out.Load()), t.name, api)
			a.gateway.scrape(gateway, &gatewayBounds, t.name, api)
			a.upstream.scrape(upstream, &upstreamBounds, t.name, api)
			if n := a.throttled.Load(); n > 0 || kmsg.Key(key) == kmsg.Produce || kmsg.Key(key) == kmsg.Fetch {
				throttled.Set(float64(n), t.name, api)
				paused.Set(float64(a.paused.Load())/1e6, t.name, api)
			}
		}
	}
}
