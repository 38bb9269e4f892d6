package snapshot

import (
	"fmt"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/rule"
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
	// Rules is what Judge was built from.
	Rules rule.Namespace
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

	// Access is nil where everyone may do everything.
	Access *access.Rules

	ProduceRate, FetchRate Rate
	SharedRates            bool // they hold over all replicas, and not on each
	Connections            int  // zero is unlimited
	// ConnectionsPerPrincipal is how many of those one principal may have. Zero is unlimited.
	ConnectionsPerPrincipal int

	Shares  []Share
	Borrows map[string]Borrow // by this namespace's logical name
	Blocked Blocked
	Fence   Fence
}

// Blocked are the clients that a namespace shuts out.
type Blocked struct{ Principals, ClientIDs []glob.Glob }

// Fence says which requests are answered with an error that makes clients wait. A greater one stops more.
type Fence uint8

const (
	// FenceNone stops nothing.
	FenceNone Fence = iota
	// FenceWrites stops records and changes to topics.
	FenceWrites
	// FenceAll also stops reading, groups and transactions.
	FenceAll
)

// String is the fence as a config spells it.
func (f Fence) String() string { return [...]string{"none", "writes", "all"}[f] }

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

// SeesCluster reports whether the namespace maps nothing, and so may administer the whole cluster.
func (ns *Namespace) SeesCluster() bool {
	return ns.Topics.Unconfined() && ns.Groups.Unconfined() && ns.TransactionalIDs.Unconfined()
}

// StoreKey is what a namespace's records in the store are filed under. Users have stored it, so its form never changes.
type StoreKey string

// StoreKey is made of the namespace's patterns and not of its name, so that its records stay with its topics when it
// is renamed.
func (ns *Namespace) StoreKey() StoreKey {
	key := fmt.Sprintf("%s %s %s", ns.Topics, ns.Groups, ns.TransactionalIDs)
	if ns.Scope == ScopeCluster { // its patterns can be those of a namespace that sees the rest
		key += " cluster"
	}
	return StoreKey(key)
}
