// Package metrics counts what a gateway does and shows it to Prometheus. The names and labels never change,
// and docs/reference/metrics.md lists them. No label holds a peer's own text, except for the names of existing topics,
// which are capped.
package metrics

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/topicwarden/topicwarden/internal/event"
)

const prefix = "topicwarden_"

// Metrics holds one gateway's counters. It is an event.Observer.
type Metrics struct {
	// Registry gathers them all. It is itself a collector, so it can be registered with an embedder's registry.
	Registry *prometheus.Registry

	accepted, closed                                                             *prometheus.CounterVec
	violations, overrides, topicChanges, aclChanges, schemaChanges, failedLogins *prometheus.CounterVec
	delivered, dropped, sinkFailures                                             *prometheus.CounterVec
	reloads                                                                      *prometheus.CounterVec
	reloadedAt                                                                   prometheus.Gauge

	compact      atomic.Bool
	failedReload atomic.Pointer[time.Time]
	writes       *partitionWrites

	mu         sync.Mutex
	namespaces map[string]*traffic
}

// New returns metrics that stand at zero.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(registry).NewGauge(prometheus.GaugeOpts{Name: prefix + name, Help: help})
	}
	m := &Metrics{
		Registry:      registry,
		accepted:      counter("connections_accepted_total", "Client connections accepted.", "listener"),
		closed:        counter("connections_closed_total", "Client connections closed.", "namespace", "reason"),
		violations:    counter("violations_total", "Rules broken: refused under mode enforce, let through under audit.", "namespace", "policy", "rule", "mode"),
		overrides:     counter("overrides_total", "Values that a plan replaced.", "namespace", "policy"),
		aclChanges:    counter("acl_changes_total", "ACLs created or deleted in the store.", "namespace", "api"),
		schemaChanges: counter("schema_changes_total", "Schemas registered or deleted, and subjects configured.", "namespace", "api"),
		topicChanges:  counter("topic_changes_total", "Topics created, altered, grown, truncated or deleted.", "namespace", "api"),
		failedLogins:  counter("failed_logins_total", "Logins that failed.", "listener"),
		delivered:     counter("audit_delivered_total", "Audit entries written to the file or accepted by a webhook.", "sink"),
		dropped:       counter("audit_dropped_total", "Audit entries lost.", "sink", "reason"),
		sinkFailures:  counter("audit_failures_total", "Writes to the audit file and calls to webhooks that failed.", "sink"),
		reloads:       counter("config_reloads_total", "Reloads of the configuration.", "result"),
		reloadedAt:    gauge("config_last_reload_success_timestamp_seconds", "When the live configuration was loaded."),
		writes:        newPartitionWrites(),
		namespaces:    map[string]*traffic{},
	}
	m.reloads.WithLabelValues("success")
	m.reloads.WithLabelValues("failure")
	m.reloadedAt.SetToCurrentTime()
	m.register(func(s Scrape) {
		s.Gauge("config_last_reload_successful", "0 if the last reload failed and left the earlier configuration live, else 1.").Set(oneIf(m.FailedReload() == nil))
	})
	m.register(m.scrapeTraffic)
	m.register(func(s Scrape) { m.writes.scrape(s, m.compact.Load()) })
	return m
}

// SetCompact chooses whether scrapes show fewer series for each namespace. The same is counted either way.
func (m *Metrics) SetCompact(compact bool) { m.compact.Store(compact) }

// Reloaded counts a reload, which has failed if err is not nil.
func (m *Metrics) Reloaded(err error) {
	if err != nil {
		m.reloads.WithLabelValues("failure").Inc()
		m.failedReload.Store(new(time.Now().UTC()))
		return
	}
	m.reloads.WithLabelValues("success").Inc()
	m.failedReload.Store(nil)
	m.reloadedAt.SetToCurrentTime()
}

// FailedReload is the time of the last reload if that failed, and otherwise nil.
func (m *Metrics) FailedReload() *time.Time { return m.failedReload.Load() }

// Accepted counts a new connection.
func (m *Metrics) Accepted(listener string) { m.accepted.WithLabelValues(listener).Inc() }

// Closed counts the end of a connection.
func (m *Metrics) Closed(c event.Close) {
	m.closed.WithLabelValues(c.Client.Namespace, string(c.Reason)).Inc()
}

// Decided counts a decision.
func (m *Metrics) Decided(d event.Decision) {
	switch d.Kind {
	case event.Violation:
		mode := "enforce"
		if d.Outcome == event.Audited {
			mode = "audit"
		}
		m.violations.WithLabelValues(d.Client.Namespace, d.Policy, d.Rule, mode).Inc()
		m.traffic(d.Client.Namespace).violations.Add(1)
	case event.Override:
		m.overrides.WithLabelValues(d.Client.Namespace, d.Policy).Inc()
	case event.TopicChange:
		m.topicChanges.WithLabelValues(d.Client.Namespace, d.API).Inc()
	case event.ACLChange:
		m.aclChanges.WithLabelValues(d.Client.Namespace, d.API).Inc()
	case event.SchemaChange:
		m.schemaChanges.WithLabelValues(d.Client.Namespace, d.API).Inc()
	case event.FailedLogin:
		m.failedLogins.WithLabelValues(d.Client.Listener).Inc()
	}
}

// Traffic returns the meter of a namespace.
func (m *Metrics) Traffic(namespace string) event.Traffic { return m.traffic(namespace) }

// Sample turns counters into rates and skews. Call it every SampleEvery.
func (m *Metrics) Sample(now time.Time) {
	for _, t := range m.allTraffic() {
		t.history.add(t.totals(now))
	}
	m.writes.sample(now)
}
