package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/naming"
)

// resolveDeclared sets p.declaredValues, and returns an error for each topic whose own config conflicts with its plan
// under on_conflict: reject.
func (p *appliedPolicy) resolveDeclared() (mistakes []error) {
	if p.Topology == nil {
		return nil
	}
	merged := p.Topology.Merge(p.OnConflict)
	p.declaredValues = merged.Values
	for _, name := range merged.Conflicts {
		if topic := p.Topology.Topics[name]; p.Covers(name) {
			mistakes = append(mistakes, fmt.Errorf(
				"policy %s: the topology gives topic %q another %s than its plan %s, and on_conflict is reject",
				p.Name, name, topic.Plan.ConflictingKey(&topic.Own), topic.Plan.Name))
		}
	}
	return mistakes
}

// declared returns what the policy's topology gives a topic, if it declares the topic and the policy covers it.
func (p *appliedPolicy) declared(name string) (planChoice, bool) {
	values := p.declaredValues[name]
	if values == nil || !p.Covers(name) {
		return planChoice{}, false
	}
	c := planChoice{source: fromTopology, values: values}
	if plan := p.Topology.Topics[name].Plan; plan != nil {
		c.plan = plan.Name
	}
	return c, true
}

// judgeDeclared adds a violation to v if the policy has declared_only and its topology does not declare the topic.
func (p *appliedPolicy) judgeDeclared(v Verdict, name string) Verdict {
	if _, ok := p.declared(name); ok || !p.DeclaredOnly {
		return v
	}
	return append(v, p.violation("topology.declared_only", naming.Topic, name, "topic %q must be declared in the topology", name))
}

// Declared returns the topics that the topologies declare and their policies cover, sorted.
func (j *Judge) Declared() []string {
	var names []string
	for _, p := range j.policies {
		for name := range p.declaredValues {
			if p.Covers(name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Stray reports whether no topology declares a topic, although it has one of a topology's prefixes and that topology's
// policy covers it. Only such a topic may be deleted to match the topologies. A topic that a descriptor accounts for in
// another way, such as the state of a Streams application that it lists, is not stray.
func (j *Judge) Stray(name string) bool {
	for _, p := range j.policies {
		// p.declared is not enough here: it leaves out the declared topics that the policy does not cover.
		if p.Topology != nil && p.Topology.AccountsFor(name) {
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
