package policy

import (
	"maps"
	"strconv"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// Plan is what a topic's name entitles it to.
type Plan struct {
	// Name is empty where there is no plan, though a topology may still want something of the topic.
	Name   string
	Policy string
	// Source is topology, assign or default; empty if nothing is wanted of the topic.
	Source string
	Audit  bool
	// Wanted merges the plan and the topology's config. Open counts are -1. Its map is shared: only read it.
	Wanted Topic
}

const (
	fromTopology = "topology"
	fromAssign   = "assign"
	fromDefault  = "default"
)

// choice is what one policy wants of one topic. In the zero value it wants nothing.
type choice struct {
	plan, source string
	values       *rule.Values
}

// String names the origin of the values in a message.
func (c choice) String() string {
	switch {
	case c.plan == "":
		return "the topology"
	case c.source == fromTopology:
		return "the topology, with plan " + c.plan + ","
	}
	return "plan " + c.plan
}

// Plan returns the plan of a topic, which is a function of its name alone. An enforced policy's comes before
// an audited one's, and a topology's before the others.
func (j *Judge) Plan(name string) Plan {
	best := Plan{Wanted: Topic{Name: name, Partitions: -1, ReplicationFactor: -1}}
	for p := range j.applying(name) {
		c := j.choose(p, name)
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

func orDefault[N int16 | int32](count N) N {
	if count == 0 {
		return -1
	}
	return count
}

// choose returns what p, which covers the topic, wants of it.
func (j *Judge) choose(p *member, name string) choice {
	if c, ok := p.declared[name]; ok {
		return c
	}
	// A topic that is declared without a plan has none, whichever policy holds the topology.
	for _, other := range j.policies {
		if c, ok := other.declared[name]; ok && c.plan == "" && (p.Audit || !other.Audit) {
			return choice{}
		}
	}
	for _, a := range p.Assign {
		if a.Topics.Match(name) {
			return choice{a.Plan.Name, fromAssign, &a.Plan.Values}
		}
	}
	if p.DefaultPlan != nil {
		return choice{p.DefaultPlan.Name, fromDefault, &p.DefaultPlan.Values}
	}
	return choice{}
}

// applyPlan fills in what the client left open and, under override, replaces the rest. A conflict that it leaves
// standing is found by judgePlan.
func (p *member) applyPlan(c choice, assigned bool, out *Outcome) {
	t := &out.Topic
	out.Plan = c.plan
	if !assigned {
		t.Partitions = planCount(p, c, out, rule.PartitionsKey, t.Partitions, c.values.Partitions)
		t.ReplicationFactor = planCount(p, c, out, rule.ReplicationFactorKey, t.ReplicationFactor, c.values.ReplicationFactor)
	}
	if len(t.Configs) == 0 {
		t.Configs = c.values.Configs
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
			out.Overrides = append(out.Overrides, Override{p.Name, c.plan, key, asked, wanted})
		}
		if !copied {
			t.Configs, copied = maps.Clone(t.Configs), true
		}
		t.Configs[key] = wanted
	}
}

func planCount[N int16 | int32](p *member, c choice, out *Outcome, key string, asked, wanted N) N {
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

// judgePlan reports where a topic differs from its plan.
func (p *member) judgePlan(v Verdict, c choice, s *state) Verdict {
	if c.values == nil || p.OnConflict == rule.Keep {
		return v
	}
	if wanted := c.values.Partitions; wanted != 0 && s.newPartitions() && s.Partitions != wanted {
		v = append(v, p.drift(c, s.Name, rule.PartitionsKey, strconv.Itoa(int(wanted)), strconv.Itoa(int(s.Partitions))))
	}
	if wanted := c.values.ReplicationFactor; wanted != 0 && s.newReplicationFactor() && s.ReplicationFactor != wanted {
		v = append(v, p.drift(c, s.Name, rule.ReplicationFactorKey, strconv.Itoa(int(wanted)), strconv.Itoa(int(s.ReplicationFactor))))
	}
	for _, key := range c.values.Keys {
		wanted := c.values.Configs[key]
		switch value, ok := s.config(key); {
		case !s.newConfig(key):
		case !ok:
			v = append(v, p.drift(c, s.Name, key, wanted, "unset"))
		case !rule.SameValue(key, value, wanted):
			v = append(v, p.drift(c, s.Name, key, wanted, s.show(key, value)))
		}
	}
	return v
}

func (p *member) drift(c choice, name, key, wanted, found string) Violation {
	return p.violation("plan."+key, naming.Topic, name, "%s sets %s of topic %q to %s, not %s", c, key, name, wanted, found)
}
