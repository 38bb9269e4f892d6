package metrics

import (
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// SampleEvery is how often Metrics.Sample is to be called.
const SampleEvery = 2 * time.Second

const (
	keptSamples = 61 // two minutes
	rateSamples = 5  // a current rate spans ten seconds
)

// Rates is a namespace's traffic per second.
type Rates struct {
	Requests     float64 `json:"requests_per_second"`
	ProduceBytes float64 `json:"produce_bytes_per_second"`
	FetchBytes   float64 `json:"fetch_bytes_per_second"`
}

// Summary is what a namespace has done on this replica.
type Summary struct {
	Rates              // over the last ten seconds
	History    []Rates `json:"history"`    // one for each sample, oldest first
	Violations uint64  `json:"violations"` // since the start
}

// Summary reports on one namespace.
func (m *Metrics) Summary(namespace string) Summary {
	t := m.traffic(namespace)
	samples := t.history.all()
	last := len(samples) - 1
	a := Summary{
		Rates:      samples[last].since(samples[max(0, last-rateSamples)]),
		History:    make([]Rates, last),
		Violations: t.violations.Load(),
	}
	for i := range a.History {
		a.History[i] = samples[i+1].since(samples[i])
	}
	return a
}

// totals are a namespace's counters at one moment.
type totals struct {
	at                          time.Time
	requests, produced, fetched uint64
}

func (t *traffic) totals(now time.Time) totals {
	sum := totals{at: now}
	for key := range t.apis {
		a := t.apis[key].Load()
		if a == nil {
			continue
		}
		sum.requests += a.gateway.count()
		switch kmsg.Key(key) {
		case kmsg.Produce:
			sum.produced += a.in.Load()
		case kmsg.Fetch, kmsg.ShareFetch:
			sum.fetched += a.out.Load()
		default:
		}
	}
	return sum
}

// since returns the rates between an earlier sample and this one.
func (t totals) since(earlier totals) Rates {
	// A namespace's first sample can follow its first request by a moment, which would read as a huge rate.
	seconds := max(t.at.Sub(earlier.at), SampleEvery).Seconds()
	return Rates{
		Requests:     float64(t.requests-earlier.requests) / seconds,
		ProduceBytes: float64(t.produced-earlier.produced) / seconds,
		FetchBytes:   float64(t.fetched-earlier.fetched) / seconds,
	}
}

// history keeps the latest samples.
type history struct {
	mu      sync.Mutex
	samples []totals
}

func (h *history) add(t totals) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.samples) == keptSamples {
		h.samples = slices.Delete(h.samples, 0, 1)
	}
	h.samples = append(h.samples, t)
}

func (h *history) all() []totals {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.samples)
}
