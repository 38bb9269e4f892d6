package policy

import (
	"math"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// judgeBounds adds a violation to v for each new count or config that is outside the policy's bounds.
func (p *appliedPolicy) judgeBounds(v Verdict, s *judgedTopic) Verdict {
	if s.partitionsAreNew() && !p.Partitions.AllowsCount(int(s.Partitions)) {
		v = append(v, p.violation("partitions", naming.Topic, s.Name,
			"partitions of topic %q must be %s, not %d", s.Name, p.Partitions.Accepted(), s.Partitions))
	}
	if s.replicationFactorIsNew() && !p.ReplicationFactor.AllowsCount(int(s.ReplicationFactor)) {
		v = append(v, p.violation("replication_factor", naming.Topic, s.Name,
			"replication factor of topic %q must be %s, not %d", s.Name, p.ReplicationFactor.Accepted(), s.ReplicationFactor))
	}
	for i := range p.Configs {
		bound := &p.Configs[i]
		key := bound.Key()
		switch value, known := s.effectiveConfig(key); {
		case !s.configIsNew(key):
		case !known && s.isChange:
			v = append(v, p.violation("configs."+key, naming.Topic, s.Name,
				"%s of topic %q must stay set, to %s, because its default is not known", key, s.Name, bound.Accepted()))
		case known && !bound.Allows(value):
			v = append(v, p.violation("configs."+key, naming.Topic, s.Name,
				"%s of topic %q must be %s, not %s", key, s.Name, bound.Accepted(), s.describeValue(key, value)))
		}
	}
	return v
}

// describeValue formats a config's value for a message. It adds a note where the value is the broker's default, means
// unlimited, or has a unit that Kafka does not take.
func (t *Topic) describeValue(key, value string) string {
	shown := value
	if n, ok := rule.Amount(key, value); !ok || len(value) > len("-9223372036854775808") {
		shown = rule.Quote(value)
		if rule.HasUnit(key, value) {
			shown += " (Kafka takes a plain number, without a unit)"
		}
	} else if math.IsInf(n, 1) {
		shown += " (unlimited)"
	}
	if _, set := t.Configs[key]; !set {
		return "the broker's default of " + shown
	}
	return shown
}
