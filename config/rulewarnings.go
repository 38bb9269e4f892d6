package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/policy"
)

// warnOfRules looks for rules that would never apply, and for plans that no topic could be given.
func (l *loader) warnOfRules() {
	for _, p := range l.policyOrder {
		l.warnOfMisspeltBounds(p.Policy)
		l.warnOfOpenSegments(p.Policy)
		l.warnOfHiddenAssignments(p.Policy)
		l.warnOfForeignBaseline(p.Policy)
	}
	tried, said := map[string]bool{}, map[fault]bool{}
	for _, name := range sortedNames(l.namespaces) {
		ns, policies := l.namespaces[name], ""
		for _, p := range ns.policies {
			policies += p.Name + "\n"
		}
		if !tried[policies] {
			tried[policies] = true
			l.warnOfUnusablePlans(ns, said)
		}
	}
}

// A bound on a key that no broker knows is never judged. One that is far from all of Kafka's may be a vendor's.
func (l *loader) warnOfMisspeltBounds(p *rule.Policy) {
	for _, bound := range p.Configs {
		if meant, near := yamlfile.Nearest(bound.Key(), rule.KafkaConfigs()); near && meant != bound.Key() {
			l.warnf("policy %s bounds %q, which is no topic config of Apache Kafka; did you mean %q?", p.Name, bound.Key(), meant)
		}
	}
}

func (l *loader) warnOfOpenSegments(p *rule.Policy) {
	for _, c := range []rule.Convention{p.Naming, p.Groups, p.TransactionalIDs} {
		for _, name := range []string{"tenant", "instance", "environment"} {
			if c.Template != nil && c.Template.HasUnrestrictedSegment(name) {
				l.warnf("policy %s: {%s} in a template takes any text; only prefix and suffix get the namespace's value", p.Name, name)
			}
		}
	}
}

func (l *loader) warnOfHiddenAssignments(p *rule.Policy) {
	for i, later := range p.Assign {
		// A glob without ? that matches another's text matches all that the other does.
		hides := func(a rule.Assignment) bool {
			return !strings.Contains(a.Topics.String(), "?") && a.Topics.Match(later.Topics.String())
		}
		if first := slices.IndexFunc(p.Assign[:i], hides); first >= 0 {
			l.warnf("policy %s never assigns a plan by %q, because %q comes first", p.Name, later.Topics, p.Assign[first].Topics)
		}
	}
}

// Renaming a namespace would otherwise end its baseline without a word, and with it the writes to legacy topics.
func (l *loader) warnOfForeignBaseline(p *rule.Policy) {
	listed := map[string]bool{}
	for offence := range p.Baseline {
		if l.namespaces[offence.Namespace] != nil {
			return
		}
		listed[offence.Namespace] = true
	}
	if len(listed) > 0 {
		l.warnf("the baseline of policy %s tolerates nothing here: its offences are those of namespace %s",
			p.Name, strings.Join(sortedNames(listed), ", "))
	}
}

// fault is one thing that is wrong with a plan, for however many topics.
type fault struct{ plan, policy, rule string }

// warnOfUnusablePlans tries to create the declared topics, and names made to match each glob, as their plans have them.
func (l *loader) warnOfUnusablePlans(ns *namespace, said map[fault]bool) {
	const example = "example"
	names := append(ns.Judge.Declared(), example)
	for _, p := range ns.policies {
		for _, a := range p.Assign {
			names = append(names, a.Topics.Example(example))
		}
		for _, g := range p.Topics {
			names = append(names, g.Example(example))
		}
	}
	for _, name := range names {
		out := ns.Judge.Create(policy.Creation{Topic: policy.Topic{Name: name, Partitions: -1, ReplicationFactor: -1}})
		warn := func(f fault, why string) {
			origin := "the topology"
			if f.plan != "" {
				origin = "plan " + f.plan
			}
			if !said[f] {
				l.warnf("a topic cannot be created as %s has it: %s", origin, why)
			}
			said[f] = true
		}
		for _, key := range slices.Sorted(maps.Keys(out.Topic.Configs)) {
			if err := rule.CheckAmount(key, out.Topic.Configs[key]); err != nil {
				warn(fault{plan: out.Plan, rule: key}, err.Error())
			}
		}
		for _, v := range out.Verdict {
			if !v.Audit && (v.Rule == "partitions" || v.Rule == "replication_factor" || strings.HasPrefix(v.Rule, "configs.")) {
				warn(fault{out.Plan, v.Policy, v.Rule}, v.Message)
			}
		}
	}
}
