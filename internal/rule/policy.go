// Package rule holds the settings of policies, each compiled from plain values by a function of its own so that the
// loader can say where a mistake is. Package policy turns them into verdicts. Nothing here changes once it is built.
package rule

import (
	"slices"

	"github.com/topicwarden/topicwarden/internal/glob"
)

// Namespace is all that a judge is built from. The zero value passes everything.
type Namespace struct {
	Name, Tenant, Instance, Environment string

	Policies []*Policy
	// Exempt topics are outside every policy. Quotas still count them.
	Exempt []glob.Glob

	MaxTopics, MaxPartitions int // zero is unlimited

	// PlansChecked says that another namespace with these plans and exemptions has been searched for conflicting
	// plans. The search goes through every declared topic, so it is not repeated.
	PlansChecked bool
}

// Policy is a named set of rules. A rule at its zero value does not apply.
type Policy struct {
	Name  string
	Team  string // the team whose file defines it; empty for the base config
	Audit bool   // violations are only reported, and plans are not applied

	Topics   []glob.Glob // empty: all
	Except   []glob.Glob // with the topics of the policy's frameworks
	Baseline Baseline

	Naming, Groups, TransactionalIDs Convention
	AllowExisting                    bool // a misnamed topic that exists may be written
	DenyAutoCreate, DenyDelete       bool

	Partitions, ReplicationFactor Bound
	Configs                       []Bound

	Assign       []Assignment // the first match counts
	DefaultPlan  *Plan
	OnConflict   OnConflict
	Topology     *Topology
	DeclaredOnly bool
	// DescribeAsDefault shows clients a plan's values as defaults, and not as set on the topic.
	DescribeAsDefault bool

	Expressions       []*Expression // on: topic
	DeleteExpressions []*Expression // on: delete

	Clients Clients
	Consume Consume
	Produce *Produce
	// Compatibility lists the levels that a tenant may set on a subject, in lower case. Empty: any.
	Compatibility []string
}

// Covers reports whether the policy's rules on topics apply to this one.
func (p *Policy) Covers(topic string) bool {
	return (len(p.Topics) == 0 || glob.Any(p.Topics, topic)) && !glob.Any(p.Except, topic)
}

// GivesPlans reports whether the policy has a default plan, assignments or a topology.
func (p *Policy) GivesPlans() bool {
	return p.DefaultPlan != nil || len(p.Assign) > 0 || p.Topology != nil
}

// ReadsConfigs reports whether a verdict of the policy can depend on a topic's configs.
func (p *Policy) ReadsConfigs() bool {
	planned := p.OnConflict != Keep && p.GivesPlans()
	return planned || len(p.Configs) > 0 ||
		slices.ContainsFunc(p.Expressions, func(e *Expression) bool { return e.Reads.AllConfigs || len(e.Reads.Configs) > 0 })
}

// BaselineEntry is one rule that one existing topic breaks. Under a rule on group or transactional ids, Topic is the id.
type BaselineEntry struct{ Namespace, Topic, Rule string }

// Baseline is the set of existing violations that a policy tolerates.
type Baseline map[BaselineEntry]bool
