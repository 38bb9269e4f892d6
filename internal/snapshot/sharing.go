package snapshot

import (
	"strings"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/naming"
)

// Share is a topic that its owner offers to other namespaces.
type Share struct {
	Topic    string      // the owner's logical name
	With     []glob.Glob // of namespaces' names
	Writable bool
}

// Borrow is a topic that a namespace asks of another.
type Borrow struct {
	From, Topic string // the owner, and its logical name for the topic
	// Owner is nil unless the topic is offered to this namespace. The name then stands for no topic at all, so that a
	// producer cannot go on into a new topic of its own when a share is withdrawn.
	Owner *Namespace
	// Writable lets records in, although the mapper has every borrowed topic as a read-only alias.
	Writable bool
}

// Owner returns the namespace of a cluster whose own name this is, or nil. Aliases, borrows and ScopeCluster reach
// names without owning them. It looks through every namespace.
func (s *Snapshot) Owner(c *Cluster, kind naming.Kind, physical string) *Namespace {
	var rest *Namespace
	for _, ns := range s.Namespaces {
		switch p := ns.Mapper(kind).Pattern(); {
		case ns.Cluster != c:
		case ns.hasPattern(kind):
			inner, hasPrefix := strings.CutPrefix(physical, p.Prefix)
			if hasPrefix && strings.HasSuffix(inner, p.Suffix) {
				return ns
			}
		case ns.Scope != ScopeCluster:
			rest = ns
		}
	}
	return rest
}

// FenceOn returns the fence that a namespace's clients meet on a physical name: its own, or that of the name's owner.
func (s *Snapshot) FenceOn(ns *Namespace, kind naming.Kind, physical string) Fence {
	if ns.Fence == s.HighestFence {
		return ns.Fence
	}
	if owner := s.Owner(ns.Cluster, kind, physical); owner != nil {
		return max(ns.Fence, owner.Fence)
	}
	return ns.Fence
}
