package console

import (
	"net/http"
	"slices"

	"github.com/topicwarden/topicwarden/internal/admin/inventory"
	"github.com/topicwarden/topicwarden/internal/metrics"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

type namespace struct {
	Name        string            `json:"name"`
	Cluster     string            `json:"cluster,omitempty"`
	Tenant      string            `json:"tenant,omitempty"`
	Instance    string            `json:"instance,omitempty"`
	Environment string            `json:"environment,omitempty"`
	Mapping     string            `json:"topic_mapping,omitempty"`
	Connections int               `json:"connections"`
	Activity    metrics.Summary   `json:"activity"`
	Quotas      []inventory.Quota `json:"quotas"`
}

func (c *Console) serveNamespaces(w http.ResponseWriter, r *http.Request) {
	v, view := viewerOf(r), c.Inventory.Live()
	all := c.describe(v, view, slices.DeleteFunc(slices.Clone(view.Namespaces), func(ns *snapshot.Namespace) bool { return !v.enters(ns) }))
	if r.URL.Query().Get("history") == "false" { // it is nine tenths of the answer
		for i := range all {
			all[i].Activity.History = []metrics.Rates{}
		}
	}
	writeJSON(w, http.StatusOK, map[string][]namespace{"namespaces": all})
}

func (c *Console) serveNamespace(w http.ResponseWriter, r request) {
	writeJSON(w, http.StatusOK, c.describe(r.viewer, r.view, []*snapshot.Namespace{r.namespace})[0])
}

func (c *Console) describe(v viewer, view *inventory.View, namespaces []*snapshot.Namespace) []namespace {
	status := c.Gateway.Status()
	quotas := view.Quotas(namespaces, status.Connections, c.Metrics)
	all := make([]namespace, len(namespaces))
	for i, ns := range namespaces {
		n := namespace{Name: ns.Name, Connections: status.Connections[ns.Name], Activity: c.Metrics.Summary(ns.Name), Quotas: quotas[ns.Name]}
		if !v.tenant {
			prefix, suffix := ns.Topics.Affixes()
			n.Cluster, n.Mapping = ns.Cluster.Name, prefix+"{topic}"+suffix
			n.Tenant, n.Instance, n.Environment = ns.Tenant, ns.Instance, ns.Environment
		}
		for j, q := range n.Quotas {
			if isDown(status, ns) && (q.Name == "topics" || q.Name == "partitions") {
				n.Quotas[j].Used = nil
			}
		}
		all[i] = n
	}
	return all
}
