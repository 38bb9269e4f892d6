package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// resolveDeclared fills p.declared. It merges each declared topic's own config with its plan, as on_conflict says, and
// returns an error for each conflict under reject.
func (p *appliedPolicy) resolveDeclared() (mistakes []error) {
	if p.Topology == nil {
		return nil
	}
	p.declared = make(map[string]planChoice, len(p.Topology.Topics))
	for _, name := range slices.Sorted(maps.Keys(p.Topology.Topics)) {
		if !p.Covers(name) {
			continue
		}
		topic := p.Topology.Topics[name]
		c := planChoice{source: fromTopology, values: &topic.Own}
		if plan := topic.Plan; plan != nil {
			c.plan, c.values = plan.Name, plan.WithDefaults(&topic.Own)
			if p.OnConflict == rule.Keep {
				c.values = topic.Own.WithDefaults(&plan.Values)
			}
			if key := plan.ConflictingKey(&topic.Own); key != "" && p.OnConflict == rule.Reject {
				mistakes = append(mistakes, fmt.Errorf(
					"policy %s: the topology gives topic %q another %s than its plan %s, and on_conflict is reject",
					p.Name, name, key, plan.Name))
			}
		}
		p.declared[name] = c
	}
	return mistakes
}

// judgeDeclared adds a violation to v if the policy has declared_only and its topology does not declare the topic.
func (p *appliedPolicy) judgeDeclared(v Verdict, name string) Verdict {
	if _, ok := p.declared[name]; ok || !p.DeclaredOnly {
		return v
	}
	return append(v, p.violation("topology.declared_only", naming.Topic, name, "topic %q must be declared in the topology", name))
}

// Declared returns the topics that the topologies declare and their policies cover, sorted.
func (j *Judge) Declared() []string {
	var names []string
	for _, p := range j.policies {
		names = slices.AppendSeq(names, maps.Keys(p.declared))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Stray reports whether no topology declares a topic, although it has one of a topology's prefixes and that topology's
// policy covers it. Only such a topic may be deleted to match the topologies.
func (j *Judge) Stray(name string) bool {
	for _, p := range j.policies {
		if p.Topology == nil {
			continue
		}
		// p.declared is not enough here: it leaves out the declared topics that the policy does not cover.
		if _, declared := p.Topology.Topics[name]; declared {
			return false
		}
	}
	for p := range j.policiesFor(name) {
		if p.Topology != nil && slices.ContainsFunc(p.Topology.Prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return true
		}
	}
	return false
}
