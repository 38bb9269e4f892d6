package metrics

import (
	"time"

	"github.com/topicwarden/topicwarden/internal/event"
)

// Attach has every scrape read the gateway's state.
func (m *Metrics) Attach(g event.Gateway) {
	m.register(func(s Scrape) {
		live, status := g.Snapshot(), g.Status()
		s.Gauge("ready", "1 while clients can be served.").Set(oneIf(g.Ready() == nil))
		s.Gauge("config_info", "Always 1; the label identifies the live configuration.", "hash").Set(1, live.Hash)
		s.Gauge("buffer_bytes", "Bytes of frames held.").Set(float64(status.BufferBytes))
		s.Gauge("buffer_limit_bytes", "The setting limits.buffer_memory.").Set(float64(live.Limits.BufferMemory))
		s.Counter("log_dropped_lines_total", "Lines that a slow, blocked or closed log did not take.").Set(float64(status.DroppedLogLines))
		s.Gauge("connections_limit", "The setting limits.connections, or as many as the limit on open files allows.").Set(float64(status.ConnectionLimit))

		open := s.Gauge("connections", "Open client connections.", "namespace")
		open.Set(float64(status.Connections[""]), "")
		for _, ns := range live.Namespaces {
			open.Set(float64(status.Connections[ns.Name]), ns.Name)
		}
		expiry := s.Gauge("certificate_expiry_timestamp_seconds", "When a listener's certificate, or one of its chain, expires.", "listener")
		expiring := s.Gauge("certificate_expiring", "1 if a listener's certificate has expired or soon will.", "listener")
		for listener, validity := range status.Certificates {
			expiry.Set(float64(validity.NotAfter.Unix()), listener)
			expiring.Set(oneIf(validity.Expiring(time.Now())), listener)
		}
		scrapeClusters(s, status.Clusters)
	})
}

func scrapeClusters(s Scrape, clusters []event.ClusterStatus) {
	var (
		up       = s.Gauge("upstream_up", "1 if the last refresh of the cluster's brokers worked.", "cluster")
		brokers  = s.Gauge("upstream_brokers", "Brokers that the cluster lists now.", "cluster")
		unmapped = s.Gauge("upstream_unmapped_brokers", "Brokers whose node id has no port on some listener.", "cluster")
		lookups  = s.Counter("upstream_failed_lookups_total", "Look-ups by the gateway's own client that failed.", "cluster")
		dials    = s.Counter("upstream_failed_dials_total", "Connections to brokers that could not be opened.", "cluster")
		store    = s.Gauge("store_up", "1 while the store's ACL topic is being read, and all of its records can be.", "cluster")
	)
	for _, c := range clusters {
		if c.HasStore {
			store.Set(oneIf(c.StoreUp), c.Name)
		}
		up.Set(oneIf(c.Up), c.Name)
		brokers.Set(float64(c.Brokers), c.Name)
		unmapped.Set(float64(c.UnmappedBrokers), c.Name)
		lookups.Set(float64(c.FailedLookups), c.Name)
		dials.Set(float64(c.FailedDials), c.Name)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
