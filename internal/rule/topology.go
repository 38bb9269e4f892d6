package rule

import (
	"slices"
	"strings"
	"sync"
)

// Topology is the topics that JulieOps descriptors declare.
type Topology struct {
	Topics map[string]Declared // by full name
	// Prefixes are the name prefixes that the topology manages, each ending in its separator. An undeclared topic
	// under one of them may be deleted.
	Prefixes []string
	// Spared and SparedPrefixes are the topics that the descriptors account for without declaring them.
	Spared         map[string]bool
	SparedPrefixes []string
	// ListsTopics is set if some project has a list of topics, even an empty one.
	ListsTopics bool
	// Warnings say where JulieOps would read the descriptors differently.
	Warnings []string

	mergeOnce [Keep + 1]sync.Once // by OnConflict
	merged    [Keep + 1]Merged
}

// Merged is a topology's topics, each with its own config and its plan put together.
type Merged struct {
	Values    map[string]*Values // by full name
	Conflicts []string           // under Reject, the topics whose config differs from their plan, sorted
}

// Merge puts each topic's config and plan together as onConflict says. It does so once, however many policies and
// namespaces share the topology.
func (t *Topology) Merge(onConflict OnConflict) Merged {
	m := &t.merged[onConflict]
	t.mergeOnce[onConflict].Do(func() {
		m.Values = make(map[string]*Values, len(t.Topics))
		for name, topic := range t.Topics {
			switch {
			case topic.Plan == nil:
				m.Values[name] = &topic.Own
			case onConflict == Keep:
				m.Values[name] = topic.Own.WithDefaults(&topic.Plan.Values)
			default:
				m.Values[name] = topic.Plan.WithDefaults(&topic.Own)
				if onConflict == Reject && topic.Plan.ConflictingKey(&topic.Own) != "" {
					m.Conflicts = append(m.Conflicts, name)
				}
			}
		}
		slices.Sort(m.Conflicts)
	})
	return *m
}

// AccountsFor reports whether the topology declares or spares a topic.
func (t *Topology) AccountsFor(name string) bool {
	_, declared := t.Topics[name]
	return declared || t.Spared[name] ||
		slices.ContainsFunc(t.SparedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Declared is one topic of a topology.
type Declared struct {
	Plan *Plan  // nil: none
	Own  Values // the config that the descriptor gives the topic itself
}

// NewDeclared compiles a declared topic from its plan, which may be nil, and its JulieOps config map.
func NewDeclared(plan *Plan, config map[string]string) (Declared, error) {
	own, err := newValues(config)
	return Declared{Plan: plan, Own: own}, err
}
