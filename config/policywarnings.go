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
		l.warnOfUnrestrictedSegments(p.Policy)
		l.warnOfOtherMeanings(p.Policy)
		l.warnOfShadowedAssignments(p.Policy)
		l.warnOfUnmatchedBaseline(p.Policy)
	}
	tried, triedPlans, warned := map[string]bool{}, map[string]bool{}, map[planProblem]bool{}
	for _, name := range sortedNames(l.namespaces) {
		ns := l.namespaces[name]
		if policies := combinationKey(ns.Rules.Policies, hasPlansOrBounds); !triedPlans[policies] {
			triedPlans[policies] = true
			l.warnOfUnusablePlans(ns, warned)
		}
		if policies := combinationKey(ns.Rules.Policies, func(*rule.Policy) bool { return true }); !tried[policies] {
			tried[policies] = true
			l.warnOfWaysRound(ns.Rules.Policies)
			l.warnOfTwoPartitioners(ns.Rules.Policies)
		}
	}
}

func hasPlansOrBounds(p *rule.Policy) bool {
	return p.GivesPlans() || p.Partitions.Key() != "" || p.ReplicationFactor.Key() != "" || len(p.Configs) > 0
}

// warnOfMisspeltBounds warns of a bound whose key is close to one of Kafka's, because a bound on a key that no broker
// knows is never judged. A key that is far from all of Kafka's may be a vendor's, and gets no warning.
func (l *loader) warnOfMisspeltBounds(p *rule.Policy) {
	for _, bound := range p.Configs {
		if meant, near := yamlfile.Nearest(bound.Key(), rule.KafkaConfigs()); near && meant != bound.Key() {
			l.warnf("policy %s bounds %q, which is no topic config of Apache Kafka; did you mean %q?", p.Name, bound.Key(), meant)
		}
	}
}

// warnOfUnrestrictedSegments warns of {tenant} and the like in a template, where they are not placeholders.
func (l *loader) warnOfUnrestrictedSegments(p *rule.Policy) {
	for _, c := range []rule.Convention{p.Naming, p.Groups, p.TransactionalIDs, p.Clients.ID} {
		for _, name := range valueKeys() {
			if c.Template != nil && c.Template.HasUnrestrictedSegment(name) {
				l.warnf("policy %s: {%s} in a template takes any text; only prefix and suffix get the namespace's value", p.Name, name)
			}
		}
	}
}

// warnOfShadowedAssignments warns of an assignment whose topics all match an earlier one.
func (l *loader) warnOfShadowedAssignments(p *rule.Policy) {
	for i, later := range p.Assign {
		// If a glob without ? matches the text of another glob, it matches every name that the other does.
		shadows := func(a rule.Assignment) bool {
			return !strings.Contains(a.Topics.String(), "?") && a.Topics.Match(later.Topics.String())
		}
		if first := slices.IndexFunc(p.Assign[:i], shadows); first >= 0 {
			l.warnf("policy %s never assigns a plan by %q, because %q comes first", p.Name, later.Topics, p.Assign[first].Topics)
		}
	}
}

// warnOfUnmatchedBaseline warns of a baseline that lists none of the config's namespaces. Renaming a namespace would
// otherwise silently disable its baseline, and writes to its legacy topics would be refused.
func (l *loader) warnOfUnmatchedBaseline(p *rule.Policy) {
	listed := map[string]bool{}
	for entry := range p.Baseline {
		if l.namespaces[entry.Namespace] != nil {
			return
		}
		listed[entry.Namespace] = true
	}
	if len(listed) > 0 {
		l.warnf("the baseline of policy %s tolerates nothing here: its offences are those of namespace %s",
			p.Name, strings.Join(sortedNames(listed), ", "))
	}
}

// planProblem identifies one problem with a plan, so that it gets one warning however many topics have that plan.
type planProblem struct{ plan, policy, rule string }

// warnOfUnusablePlans warns of plans that break an enforced bound or hold an invalid amount. It judges the creation of
// the declared topics, and of names made to match each glob, with only their plans' values.
func (l *loader) warnOfUnusablePlans(ns *namespace, warned map[planProblem]bool) {
	const example = "example"
	names := append(ns.Judge.Declared(), example)
	for _, p := range ns.Rules.Policies {
		for _, a := range p.Assign {
			names = append(names, a.Topics.Example(example))
		}
		for _, g := range p.Topics {
			names = append(names, g.Example(example))
		}
	}
	for _, name := range names {
		out := ns.Judge.Create(policy.Creation{Topic: policy.Topic{Name: name, Partitions: -1, ReplicationFactor: -1}})
		warn := func(f planProblem, why string) {
			origin := "the topology"
			if f.plan != "" {
				origin = "plan " + f.plan
			}
			if !warned[f] {
				l.warnf("a topic cannot be created as %s has it: %s", origin, why)
			}
			warned[f] = true
		}
		for _, key := range slices.Sorted(maps.Keys(out.Topic.Configs)) {
			if err := rule.CheckAmount(key, out.Topic.Configs[key]); err != nil {
				warn(planProblem{plan: out.Plan, rule: key}, err.Error())
			}
		}
		for _, v := range out.Verdict {
			if !v.Audit && (v.Rule == "partitions" || v.Rule == "replication_factor" || strings.HasPrefix(v.Rule, "configs.")) {
				warn(planProblem{out.Plan, v.Policy, v.Rule}, v.Message)
			}
		}
	}
}
