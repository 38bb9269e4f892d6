package snapshot

import (
	"slices"

	"github.com/topicwarden/topicwarden/naming"
)

// Cluster is one upstream Kafka cluster.
type Cluster struct {
	Name      string
	Bootstrap []string // host:port, trimmed
	// Upstream is how the gateway itself connects and logs in: for look-ups, and for clients whose login is not relayed.
	Upstream Upstream
	// Store is what the names of the store's topics start with, before a dot. Empty: there is no store.
	Store string
	// Registry is nil where the cluster has no schema registry.
	Registry *Registry
}

// Registry is a Confluent-compatible schema registry, and the gateway's login to it.
type Registry struct {
	URL      string
	Username string // empty: no login
	Password Secret
	TLS      ClientTLS // for an https URL
}

// Members returns those of the namespaces that are on the cluster.
func (c *Cluster) Members(namespaces []*Namespace) []*Namespace {
	return slices.DeleteFunc(slices.Clone(namespaces), func(ns *Namespace) bool { return ns.Cluster != c })
}

// StorePatterns returns the pattern of each store's topics, once.
func (s *Snapshot) StorePatterns() (stores []naming.Pattern) {
	for _, c := range s.Clusters {
		if p := (naming.Pattern{Prefix: c.Store + "."}); c.Store != "" && !slices.Contains(stores, p) {
			stores = append(stores, p)
		}
	}
	return stores
}
