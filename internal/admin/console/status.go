package console

import (
	"net/http"
	"slices"
	"time"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

type status struct {
	Ready          bool            `json:"ready"`
	NotReadyReason string          `json:"not_ready_reason,omitempty"`
	ConfigHash     string          `json:"config_hash,omitempty"`
	FailedReload   *time.Time      `json:"failed_reload,omitempty"`
	Clusters       []clusterStatus `json:"clusters"`
	// Namespace and Principal are a tenant's own.
	Namespace string `json:"namespace,omitempty"`
	Principal string `json:"principal,omitempty"`
}

type clusterStatus struct {
	Name    string `json:"name,omitempty"`
	Up      bool   `json:"up"`
	Brokers int    `json:"brokers"`
}

func (c *Console) serveStatus(w http.ResponseWriter, r *http.Request) {
	v, notReady := viewerOf(r), c.Gateway.Ready()
	s := status{Ready: notReady == nil, Clusters: []clusterStatus{}}
	for _, upstream := range c.Gateway.Status().Clusters {
		if !v.tenant {
			s.Clusters = append(s.Clusters, clusterStatus{upstream.Name, upstream.Up, upstream.Brokers})
		} else if upstream.Name == v.Namespace.Cluster.Name {
			s.Clusters = append(s.Clusters, clusterStatus{Up: upstream.Up, Brokers: upstream.Brokers})
		}
	}
	if v.tenant {
		s.Namespace, s.Principal = v.Namespace.Name, v.principal()
	} else {
		s.ConfigHash, s.FailedReload = c.Gateway.Snapshot().Hash, c.Metrics.FailedReload()
	}
	if notReady != nil && !v.tenant {
		s.NotReadyReason = notReady.Error()
	}
	writeJSON(w, http.StatusOK, s)
}

// isDown reports whether a namespace's cluster has stopped answering. What the inventory holds of it is then out of date.
func isDown(s event.Status, ns *snapshot.Namespace) bool {
	return slices.ContainsFunc(s.Clusters, func(c event.ClusterStatus) bool { return c.Name == ns.Cluster.Name && !c.Up })
}
