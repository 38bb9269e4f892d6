package policy

import (
	"maps"
	"strconv"

	"github.com/topicwarden/topicwarden/internal/rule"
)

// Plan is the counts and configs that the policies give a topic, and where they come from.
type Plan struct {
	// Name is empty where there is no plan, though a topology may still set values for the topic.
	Name   string
	Policy string
	// Source is topology, assign or default; empty if nothing sets values for the topic.
	Source string
	Audit  bool
	// Wanted merges the plan and the topology's config. A count that neither sets is -1.
	Wanted Topic
}

const (
	fromTopology = "topology"
	fromAssign   = "assign"
	fromDefault  = "default"
)

// planChoice is the plan and values that one policy gives one topic. The zero value gives it none.
type planChoice struct {
	plan, source string
	values       *rule.Values
}

// String names the origin of the values in a message.
func (c planChoice) String() string {
	switch {
	case c.plan == "":
		return "the topology"
	case c.source == fromTopology:
		return "the topology, with plan " + c.plan + ","
	}
	return "plan " + c.plan
}

// Plan returns the plan of a topic, which depends on its name alone. An enforced policy's plan takes precedence over
// an audited one's. Among policies of one mode, a topology's plan takes precedence.
func (j *Judge) Plan(name string) Plan {
	plan := j.sharedPlan(name)
	plan.Wanted.Configs = maps.Clone(plan.Wanted.Configs)
	return plan
}

// sharedPlan is Plan without the copy: Wanted.Configs is the judge's own map, and must not reach a caller.
func (j *Judge) sharedPlan(name string) Plan {
	best := Plan{Wanted: Topic{Name: name, Partitions: -1, ReplicationFactor: -1}}
	for p := range j.policiesFor(name) {
		c := j.choosePlan(p, name)
		better := best.Source == "" || best.Audit && !p.Audit || best.Audit == p.Audit && c.source == fromTopology
		if c.values == nil || !better {
			continue
		}
		best = Plan{Name: c.plan, Policy: p.Name, Source: c.source, Audit: p.Audit, Wanted: Topic{
			Name: name, Configs: c.values.Configs,
			Partitions: orDefault(c.values.Partitions), ReplicationFactor: orDefault(c.values.ReplicationFactor),
		}}
	}
	return best
}

// orDefault turns a count that is not set (0) into the -1 by which Kafka asks for the broker's default.
func orDefault[N int16 | int32](count N) N {
	if count == 0 {
		return -1
	}
	return count
}

// choosePlan returns what p, which covers the topic, gives it: the topology's entry, or else the first assignment that
// matches, or else the default plan.
func (j *Judge) choosePlan(p *appliedPolicy, name string) planChoice {
	if c, ok := p.declared(name); ok {
		return c
	}
	// A topic that is declared without a plan has none, whichever policy holds the topology. But a team's policy
	// cannot take away a plan that the base config gives.
	for _, other := range j.policies {
		if c, ok := other.declared(name); ok && c.plan == "" && (p.Audit || !other.Audit) && (p.Team != "" || other.Team == "") {
			return planChoice{}
		}
	}
	for _, a := range p.Assign {
		if a.Topics.Match(name) {
			return planChoice{a.Plan.Name, fromAssign, &a.Plan.Values}
		}
	}
	if p.DefaultPlan != nil {
		return planChoice{p.DefaultPlan.Name, fromDefault, &p.DefaultPlan.Values}
	}
	return planChoice{}
}

// applyPlan fills in the values that the client did not set and, under on_conflict: override, replaces the others. Any
// conflict that remains is reported by judgePlan. assigned is Creation.Assigned.
func (p *appliedPolicy) applyPlan(c planChoice, assigned bool, out *Outcome) {
	t := &out.Topic
	out.Plan = c.plan
	if !assigned {
		t.Partitions = applyPlanCount(p, c, out, rule.PartitionsKey, t.Partitions, c.values.Partitions)
		t.ReplicationFactor = applyPlanCount(p, c, out, rule.ReplicationFactorKey, t.ReplicationFactor, c.values.ReplicationFactor)
	}
	if len(t.Configs) == 0 {
		t.Configs = maps.Clone(c.values.Configs)
		return
	}
	copied := false
	for _, key := range c.values.Keys {
		wanted := c.values.Configs[key]
		asked, set := t.Configs[key]
		if set && (p.OnConflict != rule.Override || rule.SameValue(key, asked, wanted)) {
			continue
		}
		if set {
			out.Overrides = append(out.Overrides, Override{p.Name, c.plan, key, rule.Normal(key, asked), wanted})
		}
		if !copied {
			t.Configs, copied = maps.Clone(t.Configs), true
		}
		t.Configs[key] = wanted
	}
}

// applyPlanCount is applyPlan for the number of partitions or the replication factor. It returns the count to ask for.
func applyPlanCount[N int16 | int32](p *appliedPolicy, c planChoice, out *Outcome, key string, asked, wanted N) N {
	switch {
	case wanted == 0 || asked == wanted:
		return asked
	case asked == -1:
		return wanted
	case p.OnConflict == rule.Override:
		out.Overrides = append(out.Overrides, Override{p.Name, c.plan, key, strconv.Itoa(int(asked)), strconv.Itoa(int(wanted))})
		return wanted
	}
	return asked
}
