package snapshot

import (
	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// Namespace is one tenant, instance and environment on one cluster: what a client sees as its whole Kafka.
type Namespace struct {
	Name    string
	Cluster *Cluster

	Tenant, Instance, Environment string

	// The mappers are never nil.
	Topics, Groups, TransactionalIDs *naming.Mapper
	Scope                            Scope

	// Judge is never nil. It takes the names that Mapper.Judged gives.
	Judge *policy.Judge
	// JudgesConfigs says that some policy looks at topics' configs, and EnforcesConfigs that some enforced one does.
	JudgesConfigs, EnforcesConfigs bool
	// JudgesIDs says, for naming.Group and naming.TransactionalID, that some policy has rules on such ids.
	JudgesIDs [3]bool
	// ListsTopics says that a project in some policy's topology has a list of topics, even an empty one.
	ListsTopics bool

	// Principals are the clients that get this namespace on a listener that names none. On a listener that
	// authenticates and names this namespace, they are the only clients that may connect.
	Principals []glob.Glob

	// Upstream is how the gateway connects and logs in for this namespace's clients, where their login is not
	// relayed. What the namespace does not set is the cluster's.
	Upstream Upstream

	ProduceRate, FetchRate Rate
	Connections            int // zero is unlimited
}

// Scope says what a namespace sees of each kind of name that its patterns do not map.
type Scope uint8

const (
	// ScopeUnset sees everything, and so cannot share a cluster with a namespace that owns any name.
	ScopeUnset Scope = iota
	// ScopeRest sees what no other namespace's pattern owns.
	ScopeRest
	// ScopeCluster sees everything, other namespaces' names included.
	ScopeCluster
)

// Mapper returns the mapper for one kind of name.
func (ns *Namespace) Mapper(kind naming.Kind) *naming.Mapper {
	switch kind {
	case naming.Group:
		return ns.Groups
	case naming.TransactionalID:
		return ns.TransactionalIDs
	default:
		return ns.Topics
	}
}
