package config

import (
	"fmt"
	"math"
	"slices"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// readRules reads a namespace's policies, exemptions and quotas. With everyPolicy, all the config's policies apply,
// listed or not.
func (l *loader) readRules(ns *namespace, m, quotas *yamlfile.Mapping, everyPolicy bool) rule.Namespace {
	rules := rule.Namespace{
		Exempt:        append(readTopicGlobs(m.Get("exempt").Items()), readFrameworks(m.Get("frameworks"))...),
		MaxTopics:     quotas.Get("topics").Int(1, math.MaxInt32, 0),
		MaxPartitions: quotas.Get("partitions").Int(1, math.MaxInt32, 0),
	}
	var chosen []*definedPolicy
	if everyPolicy {
		chosen = l.policyOrder
	}
	for _, item := range m.Get("policies").Items() {
		if p := l.lookUpPolicy(ns, item); p != nil && !slices.Contains(chosen, p) {
			chosen = append(chosen, p)
		}
	}
	for _, p := range chosen {
		p.used = true
		if !p.invalid {
			rules.Policies = append(rules.Policies, l.policyIn(ns, p))
		}
	}
	return rules
}

// buildJudge gives the namespace its judge, and records any mistake at the namespace's key, or at its list of policies
// if a team has added to that.
func (l *loader) buildJudge(ns *namespace, rules rule.Namespace, policies yamlfile.Node) {
	at := ns.key
	if policies.Confined() {
		at = policies
	}
	combination := fmt.Sprintf("%q", rules.Exempt) + combinationKey(rules.Policies, (*rule.Policy).GivesPlans)
	rules.PlansChecked, l.checkedPlans[combination] = l.checkedPlans[combination], true
	rules.Name, rules.Tenant, rules.Instance, rules.Environment = ns.Name, ns.Tenant, ns.Instance, ns.Environment
	judge, err := policy.NewJudge(rules)
	for _, mistake := range splitJoined(err) {
		at.Check(mistake)
	}
	ns.Judge, ns.Rules = judge, rules
	for _, p := range rules.Policies {
		ns.ListsTopics = ns.ListsTopics || p.Topology != nil && p.Topology.ListsTopics
		ns.JudgesIDs[naming.Group] = ns.JudgesIDs[naming.Group] || p.Groups != rule.Convention{}
		ns.JudgesIDs[naming.TransactionalID] = ns.JudgesIDs[naming.TransactionalID] || p.TransactionalIDs != rule.Convention{}
	}
	ns.JudgesConfigs = slices.ContainsFunc(rules.Policies, (*rule.Policy).ReadsConfigs)
	ns.EnforcesConfigs = slices.ContainsFunc(rules.Policies, func(p *rule.Policy) bool { return !p.Audit && p.ReadsConfigs() })
}

// combinationKey identifies the policies that matter to a check, so that namespaces which agree in them are checked
// once.
func combinationKey(policies []*rule.Policy, matters func(*rule.Policy) bool) (names string) {
	for _, p := range policies {
		if matters(p) {
			names += fmt.Sprintf("%q%p", p.Name, p.Topology) // One policy can have a topology for each namespace.
		}
	}
	return names
}
