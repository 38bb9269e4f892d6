package config

import (
	"slices"

	"github.com/topicwarden/topicwarden/internal/julieops"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// warnOfWaysRound warns of rules that a client can get round because none of a namespace's policies has the rule that
// belongs with them.
func (l *loader) warnOfWaysRound(policies []*rule.Policy) {
	for _, p := range policies {
		readsPrincipal := slices.ContainsFunc(p.Expressions, func(e *rule.Expression) bool { return e.Reads.Principal })
		if readsPrincipal && !backedBy(p, policies, limitsDeletion) {
			l.warnOnce("policy %s has a rule on the principal, but any client may delete its topics: "+
				"add a rule with on: delete, or delete: deny", p.Name)
		}
		if (hasBound(p, "retention.ms") || hasBound(p, "retention.bytes")) && !backedBy(p, policies, limitsCleanupPolicy) {
			l.warnOnce("policy %s bounds retention, which a topic with cleanup.policy=compact ignores: "+
				"give cleanup.policy a one_of too", p.Name)
		}
	}
}

// backedBy reports whether the topics of p are under a policy that passes test and is enforced if p is. It tries one
// name for each of p's globs.
func backedBy(p *rule.Policy, policies []*rule.Policy, test func(*rule.Policy) bool) bool {
	return !slices.ContainsFunc(exampleNames(p, "example"), func(name string) bool {
		backs := func(other *rule.Policy) bool { return other.Covers(name) && (p.Audit || !other.Audit) && test(other) }
		return p.Covers(name) && !slices.ContainsFunc(policies, backs)
	})
}

// exampleNames returns name, and a name for each of a policy's globs, with name in place of the wildcards.
func exampleNames(p *rule.Policy, name string) []string {
	names := []string{name}
	for _, g := range p.Topics {
		names = append(names, g.Example(name))
	}
	return names
}

func hasBound(p *rule.Policy, key string) bool {
	return slices.ContainsFunc(p.Configs, func(b rule.Bound) bool { return b.Key() == key })
}

func limitsDeletion(p *rule.Policy) bool { return p.DenyDelete || len(p.DeleteExpressions) > 0 }

func limitsCleanupPolicy(p *rule.Policy) bool {
	const key = "cleanup.policy"
	return hasBound(p, key) || slices.ContainsFunc(p.Expressions, func(e *rule.Expression) bool { return slices.Contains(e.Reads.Configs, key) })
}

// warnOfTwoPartitioners warns of a topic that two enforced policies partition differently. An audited one refuses
// nothing, so it may try out another partitioner.
func (l *loader) warnOfTwoPartitioners(policies []*rule.Policy) {
	placing := slices.DeleteFunc(slices.Clone(policies), func(p *rule.Policy) bool {
		return p.Audit || p.Produce == nil || p.Produce.Partitioner == nil
	})
	for i, p := range placing {
		for _, q := range placing[i+1:] {
			if name := sharedTopic(p, q); name != "" && p.Produce.Partitioner.Name != q.Produce.Partitioner.Name {
				l.warnOnce("policies %s and %s give a topic such as %q different partitioners, so most keyed records would be refused: "+
					"keep them apart with topics or except", p.Name, q.Name, name)
			}
		}
	}
}

// sharedTopic returns a name that both policies cover, or "" if their globs do not plainly overlap.
func sharedTopic(p, q *rule.Policy) string {
	for _, inner := range slices.Concat(exampleNames(p, "example"), exampleNames(q, "example")) {
		for _, name := range slices.Concat(exampleNames(p, inner), exampleNames(q, inner)) {
			if p.Covers(name) && q.Covers(name) {
				return name
			}
		}
	}
	return ""
}

// warnOfComparisons warns of a CEL rule that compares a topic's plan or config with a constant that it can never be.
func (l *loader) warnOfComparisons(p *rule.Policy, plans julieops.Plans) {
	for _, e := range slices.Concat(p.Expressions, p.DeleteExpressions) {
		for _, c := range e.Comparisons {
			switch normal := rule.Normal(c.Key, c.Value); {
			case c.Key == "" && c.Value != "" && !plans.Has(c.Value):
				l.warnOnce("%s of policy %s compares topic.plan with %q, and there is no such plan", e.Rule, p.Name, c.Value)
			case c.Key != "" && normal != c.Value && !slices.Contains(e.Comparisons, rule.Comparison{Key: c.Key, Value: normal}):
				l.warnOnce("%s of policy %s compares %s with %q, which rules see as %q", e.Rule, p.Name, c.Key, c.Value, normal)
			}
		}
	}
}

// warnOfBlankRules warns of each key of a policy that has no value, such as a "delete:" that was meant to deny.
func (l *loader) warnOfBlankRules(policy string, n yamlfile.Node) {
	if !n.IsMapping() {
		return
	}
	for _, entry := range n.Entries() {
		if entry.Value.Blank() {
			l.warnf("%s: %q has no value in policy %s, so it is not set", entry.Key.Position(), entry.Name, policy)
		}
		l.warnOfBlankRules(policy, entry.Value)
	}
}
