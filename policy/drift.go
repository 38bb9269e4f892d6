package policy

import (
	"strconv"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// judgePlan adds a violation to v for each new value that differs from the plan that the policy gives the topic.
func (j *Judge) judgePlan(v Verdict, p *appliedPolicy, s *judgedTopic) Verdict {
	c := j.choosePlan(p, s.Name)
	if c.values == nil || p.OnConflict == rule.Keep {
		return v
	}
	judgeCount := func(key string, was, is, wanted int) {
		if wanted != 0 && is != wanted && j.drifts(p, s, key, strconv.Itoa(was), strconv.Itoa(is), strconv.Itoa(wanted)) {
			v = append(v, p.driftViolation(c, s.Name, key, strconv.Itoa(wanted), strconv.Itoa(is)))
		}
	}
	if s.partitionsAreNew() {
		judgeCount(rule.PartitionsKey, int(s.before.Partitions), int(s.Partitions), int(c.values.Partitions))
	}
	if s.replicationFactorIsNew() {
		judgeCount(rule.ReplicationFactorKey, int(s.before.ReplicationFactor), int(s.ReplicationFactor), int(c.values.ReplicationFactor))
	}
	for _, key := range c.values.Keys {
		if found := j.findDrift(p, s, c.values, key); found != "" {
			v = append(v, p.driftViolation(c, s.Name, key, c.values.Configs[key], found))
		}
	}
	return v
}

// findDrift describes what the topic has in place of the plan's value of a config. It returns "" if there is nothing
// to refuse.
func (j *Judge) findDrift(p *appliedPolicy, s *judgedTopic, plan *rule.Values, key string) string {
	wanted := s.read(key, plan.Configs[key])
	goal, _ := s.resolve(key, wanted)
	switch value, known := s.config(key); {
	case !s.configIsNew(key):
	case !known:
		return "unset"
	case !rule.SameValue(key, value, wanted):
		was, _ := s.before.effectiveConfig(key)
		is, _ := s.effectiveConfig(key)
		if j.drifts(p, s, key, was, is, goal) {
			return s.describeValue(key, value)
		}
	}
	for o := range s.overrules(key) {
		// Only what a client adds counts: neither the plan's own configs, nor a default, which for remote storage is off.
		_, set := s.Configs[o.by]
		_, planned := plan.Configs[o.by]
		if !set || planned || o.by == remoteStorageKey || goal == "" || rule.SameValue(key, o.value, goal) {
			continue
		}
		if was, isNew := s.overruleIsNew(key, o); isNew && j.drifts(p, s, key, was, o.value, goal) {
			return s.describeOverrule(key, o)
		}
	}
	return ""
}

// drifts reports whether a value that is not the plan's is refused. It is, unless it is a baselined topic's step toward it.
func (j *Judge) drifts(p *appliedPolicy, s *judgedTopic, key, was, is, wanted string) bool {
	return !j.mayStep(p, s, "plan."+key) || !rule.IsStep(key, was, is, wanted)
}

// driftViolation describes one value that differs from the plan.
func (p *appliedPolicy) driftViolation(c planChoice, name, key, wanted, found string) Violation {
	return p.violation("plan."+key, naming.Topic, name, "%s sets %s of topic %q to %s, not %s", c, key, name, wanted, found)
}
