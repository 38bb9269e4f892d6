package policy

import (
	"math"
	"strconv"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// judgeBounds adds a violation to v for each new count or config that is outside the policy's bounds.
func (j *Judge) judgeBounds(v Verdict, p *appliedPolicy, s *judgedTopic) Verdict {
	refuses := func(b *rule.Bound, ruleName string, was, is int) bool {
		return !b.AllowsCount(is) && (!j.mayStep(p, s, ruleName) || !b.AllowsStep(strconv.Itoa(was), strconv.Itoa(is)))
	}
	if s.partitionsAreNew() && refuses(&p.Partitions, "partitions", int(s.before.Partitions), int(s.Partitions)) {
		v = append(v, p.violation("partitions", naming.Topic, s.Name,
			"partitions of topic %q must be %s, not %d", s.Name, p.Partitions.Accepted(), s.Partitions))
	}
	if s.replicationFactorIsNew() && refuses(&p.ReplicationFactor, "replication_factor", int(s.before.ReplicationFactor), int(s.ReplicationFactor)) {
		v = append(v, p.violation("replication_factor", naming.Topic, s.Name,
			"replication factor of topic %q must be %s, not %d", s.Name, p.ReplicationFactor.Accepted(), s.ReplicationFactor))
	}
	for i := range p.Configs {
		v = j.judgeConfigBound(v, p, &p.Configs[i], s)
	}
	return v
}

// judgeConfigBound adds a violation to v if a config's new value is outside its bound, or another config makes it so.
func (j *Judge) judgeConfigBound(v Verdict, p *appliedPolicy, bound *rule.Bound, s *judgedTopic) Verdict {
	key := bound.Key()
	refuses := func(was, is string) bool {
		return !bound.Allows(is) && (!j.mayStep(p, s, "configs."+key) || !bound.AllowsStep(was, is))
	}
	outside := func(found string) Verdict {
		return append(v, p.violation("configs."+key, naming.Topic, s.Name,
			"%s of topic %q must be %s, not %s", key, s.Name, bound.Accepted(), found))
	}
	// A one_of may list a value that stands for another config's, such as a local retention of -2.
	if own, known := s.config(key); known && bound.Lists(own) && standsForAnother(key, own) {
		return v
	}
	was, _ := s.before.effectiveConfig(key)
	switch value, known := s.effectiveConfig(key); {
	case !s.configIsNew(key):
	case !known && s.isChange:
		return append(v, p.violation("configs."+key, naming.Topic, s.Name,
			"%s of topic %q must stay set, to %s, because its default is not known", key, s.Name, bound.Accepted()))
	case known && refuses(was, value):
		return outside(s.describeValue(key, value))
	}
	for o := range s.overrules(key) {
		if was, isNew := s.overruleIsNew(key, o); isNew && refuses(was, o.value) {
			return outside(s.describeOverrule(key, o))
		}
	}
	return v
}

// mayStep reports whether a change may bring a value nearer to what a rule asks without getting there. It may where
// the baseline lists the topic under that rule.
func (j *Judge) mayStep(p *appliedPolicy, s *judgedTopic, ruleName string) bool {
	return s.isChange && j.inBaseline(p, s.Name, ruleName)
}

// describeValue formats a config's value for a message, and says so if it is the broker's default.
func (t *Topic) describeValue(key, value string) string {
	if _, set := t.Configs[key]; !set {
		return "the broker's default of " + describeAmount(key, value)
	}
	return describeAmount(key, value)
}

// describeAmount quotes a value that is no number. It adds a note where the value means unlimited, or has a unit that
// Kafka does not take.
func describeAmount(key, value string) string {
	switch n, ok := rule.Amount(key, value); {
	case rule.HasUnit(key, value):
		return rule.Quote(value) + " (Kafka takes a plain number, without a unit)"
	case !ok || len(value) > len("-9223372036854775808"):
		return rule.Quote(value)
	case math.IsInf(n, 1) || value == forever:
		return value + " (unlimited)"
	}
	return value
}
