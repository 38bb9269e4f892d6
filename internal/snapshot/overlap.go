package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/topicwarden/topicwarden/internal/affix"
	"github.com/topicwarden/topicwarden/naming"
)

// maxOverlaps bounds the report: one careless pattern can overlap every other namespace.
const maxOverlaps = 10

// ConfineRest narrows the mappers of each ScopeRest namespace to what no other namespace of its cluster owns. The
// loader calls it once, when every namespace has its mappers.
func ConfineRest(namespaces []*Namespace) {
	for _, rest := range namespaces {
		if rest.Scope != ScopeRest {
			continue
		}
		confine := func(kind naming.Kind) *naming.Mapper {
			var others []naming.Pattern
			for _, ns := range namespaces {
				if ns.Cluster == rest.Cluster {
					others = append(others, ns.Mapper(kind).Pattern())
				}
			}
			return rest.Mapper(kind).Rest(others)
		}
		rest.Topics, rest.Groups, rest.TransactionalIDs = confine(naming.Topic), confine(naming.Group), confine(naming.TransactionalID)
	}
}

// Overlap checks that namespaces share no topic, group or transactional id, as if they were all on one cluster.
// Aliases and ScopeCluster share on purpose, and are left out. The error joins an *OverlapError for each of the
// first few pairs.
func Overlap(namespaces []*Namespace) error {
	var found []error
	reported := map[[2]*Namespace]bool{}
	for _, kind := range []naming.Kind{naming.Topic, naming.Group, naming.TransactionalID} {
		for _, pair := range overlappingPairs(kind, namespaces) {
			if len(found) < maxOverlaps && !reported[pair] && !reported[[2]*Namespace{pair[1], pair[0]}] {
				reported[pair] = true
				found = append(found, &OverlapError{Kind: kind, A: pair[0], B: pair[1]})
			}
		}
	}
	return errors.Join(found...)
}

// overlappingPairs returns pairs of namespaces that could reach each other's names of one kind. Namespaces are added
// to the set in order of prefix length, and each is compared with those before it.
func overlappingPairs(kind naming.Kind, namespaces []*Namespace) (pairs [][2]*Namespace) {
	var owners []*Namespace
	var rest *Namespace
	for _, ns := range namespaces {
		switch {
		case ns.hasPattern(kind) || ns.Scope == ScopeUnset:
			owners = append(owners, ns)
		case ns.Scope == ScopeRest && rest == nil:
			rest = ns
		case ns.Scope == ScopeRest:
			pairs = append(pairs, [2]*Namespace{rest, ns})
		}
	}
	slices.SortStableFunc(owners, func(a, b *Namespace) int {
		return cmp.Compare(len(a.Mapper(kind).Pattern().Prefix), len(b.Mapper(kind).Pattern().Prefix))
	})
	owned := affix.Set{Fold: kind == naming.Topic}
	for i, ns := range owners {
		// A ScopeRest namespace excludes only the patterns of the namespaces in its own clusters entry.
		if rest != nil && (rest.Cluster != ns.Cluster || !ns.hasPattern(kind)) {
			pairs = append(pairs, [2]*Namespace{rest, ns})
		}
		pair := affix.Pair(ns.Mapper(kind).Pattern())
		if other, found := owned.Overlaps(pair); found {
			pairs = append(pairs, [2]*Namespace{owners[other], ns})
		}
		owned.Add(pair, i)
	}
	return pairs
}

// hasPattern reports whether the namespace's names of one kind have a prefix or a suffix.
func (ns *Namespace) hasPattern(kind naming.Kind) bool {
	return ns.Mapper(kind).Pattern() != naming.Pattern{}
}

// OverlapError says that two namespaces could reach each other's names.
type OverlapError struct {
	Kind naming.Kind
	A, B *Namespace
}

func (e *OverlapError) Error() string {
	return fmt.Sprintf("namespaces %q and %q overlap: their %s patterns are %q and %q; %s",
		e.A.Name, e.B.Name, e.Kind, e.A.Mapper(e.Kind), e.B.Mapper(e.Kind), e.reason())
}

// reason says why the two overlap, and how to separate them.
func (e *OverlapError) reason() string {
	mapsA, mapsB := e.A.hasPattern(e.Kind), e.B.hasPattern(e.Kind)
	switch {
	case mapsA && mapsB:
		var exact affix.Set
		exact.Add(affix.Pair(e.A.Mapper(e.Kind).Pattern()), 0)
		if _, found := exact.Overlaps(affix.Pair(e.B.Mapper(e.Kind).Pattern())); !found {
			return `Kafka takes "." and "_" in topic names as the same, so change a value or the pattern`
		}
		return "one name can fit both, so change a value or the pattern"
	case e.A.Scope == ScopeRest && e.B.Scope == ScopeRest && !mapsA && !mapsB:
		return "only one namespace of a cluster can have scope: rest"
	case e.A.Scope == ScopeRest && !mapsA && e.A.Cluster != e.B.Cluster:
		return "scope: rest leaves out only the namespaces of its own clusters entry, so put both under one"
	default:
		return "a namespace that maps nothing needs scope: rest or scope: cluster beside others"
	}
}
