package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// declare settles each declared topic's own config against its plan, as on_conflict says.
func (p *member) declare() (mistakes []error) {
	if p.Topology == nil {
		return nil
	}
	p.declared = make(map[string]choice, len(p.Topology.Topics))
	for _, name := range slices.Sorted(maps.Keys(p.Topology.Topics)) {
		if !p.Covers(name) {
			continue
		}
		topic := p.Topology.Topics[name]
		c := choice{source: fromTopology, values: &topic.Own}
		if plan := topic.Plan; plan != nil {
			c.plan, c.values = plan.Name, plan.Over(&topic.Own)
			if p.OnConflict == rule.Keep {
				c.values = topic.Own.Over(&plan.Values)
			}
			if key := plan.Disagreement(&topic.Own); key != "" && p.OnConflict == rule.Reject {
				mistakes = append(mistakes, fmt.Errorf(
					"policy %s: the topology gives topic %q another %s than its plan %s, and on_conflict is reject",
					p.Name, name, key, plan.Name))
			}
		}
		p.declared[name] = c
	}
	return mistakes
}

func (p *member) judgeDeclared(v Verdict, name string) Verdict {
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

// Stray reports whether a topic lies under a topology's prefixes and its policy's rules, though no topology
// declares it. Only such a topic may be deleted to match the topologies.
func (j *Judge) Stray(name string) bool {
	for _, p := range j.policies {
		if p.Topology == nil {
			continue
		}
		// Not p.declared: a topic that its policy does not cover is still declared.
		if _, declared := p.Topology.Topics[name]; declared {
			return false
		}
	}
	for p := range j.applying(name) {
		if p.Topology != nil && slices.ContainsFunc(p.Topology.Prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return true
		}
	}
	return false
}
