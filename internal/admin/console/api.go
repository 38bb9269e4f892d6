package console

import (
	"net/http"
	"strconv"
	"time"

	"github.com/topicwarden/topicwarden/internal/admin/inventory"
	"github.com/topicwarden/topicwarden/internal/admin/trail"
	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/metrics"
)

type status struct {
	Ready          bool            `json:"ready"`
	NotReadyReason string          `json:"not_ready_reason,omitempty"`
	ConfigHash     string          `json:"config_hash"`
	FailedReload   *time.Time      `json:"failed_reload,omitempty"`
	Clusters       []clusterStatus `json:"clusters"`
}

type clusterStatus struct {
	Name    string `json:"name"`
	Up      bool   `json:"up"`
	Brokers int    `json:"brokers"`
}

func (c *Console) serveStatus(w http.ResponseWriter, _ *http.Request) {
	s := status{Ready: true, ConfigHash: c.Gateway.Snapshot().Hash, FailedReload: c.Metrics.FailedReload(), Clusters: []clusterStatus{}}
	if err := c.Gateway.Ready(); err != nil {
		s.Ready, s.NotReadyReason = false, err.Error()
	}
	for _, upstream := range c.Gateway.Status().Clusters {
		s.Clusters = append(s.Clusters, clusterStatus{upstream.Name, upstream.Up, upstream.Brokers})
	}
	writeJSON(w, http.StatusOK, s)
}

type namespace struct {
	Name        string            `json:"name"`
	Cluster     string            `json:"cluster"`
	Tenant      string            `json:"tenant,omitempty"`
	Instance    string            `json:"instance,omitempty"`
	Environment string            `json:"environment,omitempty"`
	Mapping     string            `json:"topic_mapping"`
	Connections int               `json:"connections"`
	Activity    metrics.Summary   `json:"activity"`
	Quotas      []inventory.Quota `json:"quotas"`
}

func (c *Console) serveNamespaces(w http.ResponseWriter, _ *http.Request) {
	view, connections := c.Inventory.Live(), c.Gateway.Status().Connections
	quotas := view.Quotas(connections, c.Metrics)
	all := make([]namespace, len(view.Namespaces))
	for i, ns := range view.Namespaces {
		prefix, suffix := ns.Topics.Affixes()
		all[i] = namespace{
			Name: ns.Name, Cluster: ns.Cluster.Name, Tenant: ns.Tenant, Instance: ns.Instance, Environment: ns.Environment,
			Mapping: prefix + "{topic}" + suffix, Connections: connections[ns.Name],
			Activity: c.Metrics.Summary(ns.Name), Quotas: quotas[ns.Name],
		}
	}
	writeJSON(w, http.StatusOK, map[string][]namespace{"namespaces": all})
}

type topic struct {
	inventory.Topic
	Compliance string          `json:"compliance"`
	Writes     *metrics.Writes `json:"writes,omitempty"`
}

func (c *Console) serveTopics(w http.ResponseWriter, r request) {
	existing, err := r.view.Topics(r.namespace)
	if err != nil {
		writeError(w, http.StatusServiceUnavailable, "cannot list the topics: "+err.Error())
		return
	}
	topics := make([]topic, len(existing))
	for i, t := range existing {
		topics[i] = topic{t, "compliant", c.Metrics.Writes(r.namespace.Name, t.Logical)}
		switch {
		case len(t.Violations) > 0:
			topics[i].Compliance = "violating"
		case len(t.Tolerated) > 0:
			topics[i].Compliance = "tolerated"
		case t.ReadOnly || r.namespace.Judge.Exempt(r.namespace.Topics.Judged(t.Logical)):
			topics[i].Compliance = "exempt"
		}
	}
	writeJSON(w, http.StatusOK, map[string][]topic{"topics": topics})
}

func (c *Console) serveViolations(w http.ResponseWriter, r request) {
	writeJSON(w, http.StatusOK, map[string][]trail.Entry{"violations": c.Violations.List(r.namespace.Name)})
}

func serveExplanation(w http.ResponseWriter, r request) {
	query := r.URL.Query()
	asked := governance.Question{Name: query.Get("topic")}
	if asked.Name == "" {
		writeError(w, http.StatusBadRequest, "give a name, as in ?topic=shop.orders")
		return
	}
	if text := query.Get("partitions"); text != "" {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < 1 {
			writeError(w, http.StatusBadRequest, "partitions must be a whole number from 1 to 2147483647")
			return
		}
		asked.Partitions = int32(n)
	}
	writeJSON(w, http.StatusOK, governance.Explain(r.view.Snapshot, r.namespace, asked))
}
