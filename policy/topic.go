package policy

import "github.com/topicwarden/topicwarden/internal/rule"

// Topic is the state of a topic. A judge never writes to its maps.
type Topic struct {
	Name              string
	Partitions        int32
	ReplicationFactor int16
	// Configs are set on the topic. Defaults are the broker's, by topic key, and count where Configs has none.
	Configs, Defaults map[string]string
	// ZeroIsUnlimited says that the brokers take a retention of 0 for no limit, as Redpanda does.
	ZeroIsUnlimited bool
}

// Creation is a request for a new topic. A count of -1 asks for the default.
type Creation struct {
	Topic
	// Assigned says that the counts come from a manual assignment, which a plan cannot change.
	Assigned bool
	// The broker's defaults. Where they and Defaults are left out, rules on values that depend on them are skipped.
	DefaultPartitions        int32
	DefaultReplicationFactor int16
	Principal                string
}

// Override is a value that the client asked for and a plan replaced.
type Override struct{ Policy, Plan, Key, Asked, Value string }

// Outcome is the result of judging a Creation.
type Outcome struct {
	// Topic is what to ask the broker for; -1 stays unless a plan sets the count. Its maps may be the Creation's.
	Topic     Topic
	Plan      string // the plan that was applied, if any
	Overrides []Override
	Verdict   Verdict
}

// config returns the value that is set on the topic, or else the broker's default, as a broker reads it. Every rule gets
// its values here, so none sees a client's spelling.
func (t *Topic) config(key string) (string, bool) {
	value, ok := t.Configs[key]
	if !ok {
		value, ok = t.Defaults[key]
	}
	return t.read(key, value), ok
}

// read returns a value as the topic's brokers read it.
func (t *Topic) read(key, value string) string {
	value = rule.Normal(key, value)
	if t.ZeroIsUnlimited && value == "0" && rule.IsRetention(key) {
		return "-1"
	}
	return value
}

// judgedTopic is a topic that is being judged. For a change, only the values that it alters are judged, so that a
// topic with several violations can be repaired one at a time.
type judgedTopic struct {
	Topic
	before     Topic
	isChange   bool // before is set
	isDeletion bool
	principal  string
	fromClient bool // a client made the request, so principal is known
}

// partitionsAreNew reports whether the number of partitions is to be judged: it is known, and is not one that a change
// left alone.
func (s *judgedTopic) partitionsAreNew() bool {
	return s.Partitions > 0 && (!s.isChange || s.Partitions != s.before.Partitions)
}

// replicationFactorIsNew is partitionsAreNew for the replication factor.
func (s *judgedTopic) replicationFactorIsNew() bool {
	return s.ReplicationFactor > 0 && (!s.isChange || s.ReplicationFactor != s.before.ReplicationFactor)
}

// configIsNew reports whether a config is to be judged. For a change, that is only if its own or its effective value
// differs from before.
func (s *judgedTopic) configIsNew(key string) bool {
	if !s.isChange {
		return true
	}
	was, had := s.before.config(key)
	is, has := s.config(key)
	if had != has || !rule.SameValue(key, was, is) {
		return true
	}
	was, _ = s.before.effectiveConfig(key)
	is, _ = s.effectiveConfig(key)
	return !rule.SameValue(key, was, is)
}
