package metrics

import (
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/topicwarden/topicwarden/internal/event"
)

// expect fails unless the samples of one metric are exactly these lines.
func expect(t *testing.T, m *Metrics, name string, lines ...string) {
	t.Helper()
	var got []string
	for line := range strings.Lines(scrapeText(t, m)) {
		if rest, ok := strings.CutPrefix(line, prefix+name); ok && (rest[0] == '{' || rest[0] == ' ') {
			got = append(got, strings.TrimSpace(rest))
		}
	}
	if strings.Join(got, "\n") != strings.Join(lines, "\n") {
		t.Errorf("%s:\n got %q\nwant %q", name, got, lines)
	}
}

func TestTheDataLaneAllocatesNothing(t *testing.T) {
	m := New()
	meter := m.Traffic("acme")
	tracked, beyondTheCap := meter.Topic("orders", 3), meter.Topic("huge", maxPartitions+1)
	allocations := testing.AllocsPerRun(100, func() {
		meter.Request(event.Request{Key: 0, In: 100, Out: 10, Gateway: time.Microsecond, Upstream: time.Millisecond})
		meter.Throttled(0, time.Millisecond)
		tracked.Wrote(2, 10, 1000)
		tracked.Wrote(math.MaxInt32, 10, 1000)
		beyondTheCap.Wrote(0, 10, 1000)
	})
	if allocations != 0 {
		t.Errorf("%v allocations, want 0", allocations)
	}
}

func TestRequestsAreCountedByNamespaceAndAPI(t *testing.T) {
	m := New()
	meter := m.Traffic("acme")
	meter.Request(event.Request{Key: 0, In: 100, Out: 10, Gateway: 20 * time.Microsecond, Upstream: time.Minute})
	meter.Request(event.Request{Key: 0, In: 50, Out: 5, Gateway: 30 * time.Microsecond})
	meter.Throttled(0, 1500*time.Millisecond)

	const labels = `{api="Produce",namespace="acme"} `
	expect(t, m, "requests_total", labels+"2")
	expect(t, m, "request_bytes_total", labels+"150")
	expect(t, m, "reply_bytes_total", labels+"15")
	expect(t, m, "request_gateway_seconds_sum", labels+"5e-05")
	expect(t, m, "request_upstream_seconds_count", labels+"1")
	expect(t, m, "throttled_seconds_total", labels+"1.5")
	for _, bucket := range []string{`le="5e-06"} 0`, `le="2e-05"} 1`, `le="5e-05"} 2`, `le="30"} 0`} {
		if !strings.Contains(scrapeText(t, m), bucket) {
			t.Errorf("no bucket %s", bucket)
		}
	}
}

func TestUnknownAPIsShareOneSeries(t *testing.T) {
	m := New()
	for _, key := range []int16{math.MinInt16, -1, unknownKey, math.MaxInt16} {
		m.Traffic("").Request(event.Request{Key: key})
	}
	expect(t, m, "requests_total", `{api="Unknown",namespace=""} 4`)

	for key := range int16(unknownKey) {
		m.Traffic("").Request(event.Request{Key: key})
	}
	scrapeText(t, m) // fails if two keys have one name
}

func TestViolationsAreCountedByMode(t *testing.T) {
	m := New()
	for _, outcome := range []event.Outcome{event.Refused, event.Refused, event.Audited} {
		m.Decided(event.Decision{Kind: event.Violation, Outcome: outcome, Client: event.Client{Namespace: "acme"}, Policy: "p", Rule: "r"})
	}
	expect(t, m, "violations_total",
		`{mode="audit",namespace="acme",policy="p",rule="r"} 1`,
		`{mode="enforce",namespace="acme",policy="p",rule="r"} 2`)
}

func TestTheLastReloadShows(t *testing.T) {
	m := New()
	expect(t, m, "config_last_reload_successful", "1")
	m.Reloaded(errors.New("bad file"))
	expect(t, m, "config_last_reload_successful", "0")
	m.Reloaded(nil)
	expect(t, m, "config_last_reload_successful", "1")
	expect(t, m, "config_reloads_total", `{result="failure"} 1`, `{result="success"} 1`)
}

func TestRatesSpanTheLastTenSeconds(t *testing.T) {
	m := New()
	meter, now := m.Traffic("acme"), time.Now()
	for i := range 100 {
		if i >= 95 {
			meter.Request(event.Request{Key: 0, In: 2000, Out: 7})
			meter.Request(event.Request{Key: 1, In: 7, Out: 6000})
		}
		now = now.Add(SampleEvery)
		m.Sample(now)
	}
	got := m.Summary("acme")
	if want := (Rates{Requests: 1, ProduceBytes: 1000, FetchBytes: 3000}); got.Rates != want || len(got.History) != keptSamples-1 {
		t.Errorf("got %+v with %d samples, want %+v", got.Rates, len(got.History), want)
	}
}

func BenchmarkRequestAndWrite(b *testing.B) {
	meter := New().Traffic("acme")
	orders := meter.Topic("orders", 12)
	for b.Loop() {
		meter.Request(event.Request{In: 1000, Out: 60, Gateway: 3 * time.Microsecond, Upstream: 2 * time.Millisecond})
		orders.Wrote(3, 10, 900)
	}
}

func scrapeText(t *testing.T, m *Metrics) string {
	t.Helper()
	w := httptest.NewRecorder()
	promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	if w.Code != http.StatusOK {
		t.Fatal(w.Body)
	}
	return w.Body.String()
}

func TestACompactScrapeAddsUpWhatItDoesNotList(t *testing.T) {
	m := New()
	m.SetCompact(true)
	for _, namespace := range []string{"a", "b"} {
		for _, key := range []int16{0, 2, 3} {
			m.Traffic(namespace).Request(event.Request{Key: key, In: 10, Gateway: time.Millisecond})
		}
	}
	for range 2 { // a scrape must not change what it adds up
		expect(t, m, "request_bytes_total", `{api="Other",namespace="a"} 20`, `{api="Other",namespace="b"} 20`,
			`{api="Produce",namespace="a"} 10`, `{api="Produce",namespace="b"} 10`)
		expect(t, m, "request_gateway_seconds_sum",
			`{api="ListOffsets",namespace=""} 0.002`, `{api="Metadata",namespace=""} 0.002`, `{api="Produce",namespace=""} 0.002`)
	}
}
