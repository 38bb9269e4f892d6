package metrics

import "github.com/prometheus/client_golang/prometheus"

// Sink counts what becomes of the audit entries meant for the file or for one webhook.
type Sink struct {
	Name          string
	Delivered     prometheus.Counter // entries
	QueueFull     prometheus.Counter // entries dropped before any attempt
	Undeliverable prometheus.Counter // entries given up on
	Failures      prometheus.Counter // attempts
}

// Sink returns the counters of that name, which then show in scrapes, if only as zeros.
func (m *Metrics) Sink(name string) *Sink {
	return &Sink{
		Name:          name,
		Delivered:     m.delivered.WithLabelValues(name),
		QueueFull:     m.dropped.WithLabelValues(name, "queue_full"),
		Undeliverable: m.dropped.WithLabelValues(name, "undeliverable"),
		Failures:      m.sinkFailures.WithLabelValues(name),
	}
}
