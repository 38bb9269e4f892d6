package inventory

import (
	"slices"

	"github.com/topicwarden/topicwarden/internal/metrics"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Quota is how much of one limit a namespace uses.
type Quota struct {
	Name  string   `json:"name"` // its key under quotas
	Limit float64  `json:"limit"`
	Used  *float64 `json:"used"` // nil while the brokers do not answer
}

// Quotas returns the quotas that some namespaces have, by name. It asks the brokers only for quotas on topics or partitions.
func (v *View) Quotas(namespaces []*snapshot.Namespace, connections map[string]int, m *metrics.Metrics) map[string][]Quota {
	counted := v.Usage(slices.DeleteFunc(slices.Clone(namespaces), func(ns *snapshot.Namespace) bool { return !ns.Judge.HasQuota() }))
	all := map[string][]Quota{}
	for _, ns := range namespaces {
		var topics, partitions *float64
		if used, known := counted[ns]; known {
			topics, partitions = new(float64(used.Topics)), new(float64(used.Partitions))
		}
		limits, rates := ns.Judge.Limits(), m.Summary(ns.Name)
		all[ns.Name] = slices.DeleteFunc([]Quota{
			{"topics", float64(limits.Topics), topics},
			{"partitions", float64(limits.Partitions), partitions},
			{"connections", float64(ns.Connections), new(float64(connections[ns.Name]))},
			{"produce_rate", float64(ns.ProduceRate), new(rates.ProduceBytes)},
			{"fetch_rate", float64(ns.FetchRate), new(rates.FetchBytes)},
		}, func(q Quota) bool { return q.Limit == 0 })
	}
	return all
}

// Publish makes every scrape of m report the quotas.
func (inv *Inventory) Publish(m *metrics.Metrics) {
	m.OnScrape(func(s metrics.Scrape) {
		limit := s.Gauge("quota_limit", "A namespace's quota: a count, or bytes a second for a rate.", "namespace", "quota")
		used := s.Gauge("quota_used", "What a namespace uses of a quota, in the same unit.", "namespace", "quota")
		view := inv.Live()
		for namespace, quotas := range view.Quotas(view.Namespaces, inv.gateway.Status().Connections, m) {
			for _, q := range quotas {
				limit.Set(q.Limit, namespace, q.Name)
				if q.Used != nil {
					used.Set(*q.Used, namespace, q.Name)
				}
			}
		}
	})
}
