package config

import (
	"math"
	"slices"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/policy"
)

// readRules reads what a namespace entry says about rules, which is the same for all that it expands into.
func (l *loader) readRules(m, quotas *yamlfile.Mapping, everyPolicy bool) rule.Namespace {
	rules := rule.Namespace{
		Exempt:        readGlobs(m.Get("exempt").Items()),
		MaxTopics:     quotas.Get("topics").Int(1, math.MaxInt32, 0),
		MaxPartitions: quotas.Get("partitions").Int(1, math.MaxInt32, 0),
	}
	for _, item := range m.Get("frameworks").Items() {
		if name := item.OneOf(rule.Frameworks()...); name != "" {
			globs, err := rule.Framework(name)
			item.Check(err)
			rules.Exempt = append(rules.Exempt, globs...)
		}
	}
	var chosen []*definedPolicy
	if everyPolicy {
		chosen = l.policyOrder
	}
	for _, item := range m.Get("policies").Items() {
		if p := lookUp(item, "policy", l.policies); p != nil && !slices.Contains(chosen, p) {
			chosen = append(chosen, p)
		}
	}
	for _, p := range chosen {
		if p.used = true; !p.faulty {
			rules.Policies = append(rules.Policies, p.Policy)
		}
	}
	return rules
}

func (ns *namespace) buildJudge(rules rule.Namespace) {
	rules.Name, rules.Tenant, rules.Instance, rules.Environment = ns.Name, ns.Tenant, ns.Instance, ns.Environment
	judge, err := policy.NewJudge(rules)
	for _, mistake := range each(err) {
		ns.key.Check(mistake)
	}
	ns.Judge, ns.policies = judge, rules.Policies
	ns.JudgesConfigs = slices.ContainsFunc(rules.Policies, (*rule.Policy).ReadsConfigs)
	ns.EnforcesConfigs = slices.ContainsFunc(rules.Policies, func(p *rule.Policy) bool { return !p.Audit && p.ReadsConfigs() })
}
