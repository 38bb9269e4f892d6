package policy

import (
	"strings"

	"github.com/topicwarden/topicwarden/internal/rule"
)

// Topic is the state of a topic. A judge never writes to its maps.
type Topic struct {
	Name              string
	Partitions        int32
	ReplicationFactor int16
	// Configs are set on the topic. Defaults are the broker's, by topic key, and count where Configs has none.
	Configs, Defaults map[string]string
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

// Outcome is what becomes of a Creation.
type Outcome struct {
	// Topic is what to ask the broker for; -1 stays unless a plan sets the count. Its maps are shared: only read them.
	Topic     Topic
	Plan      string // the plan that was applied, if any
	Overrides []Override
	Verdict   Verdict
}

func (t *Topic) config(key string) (string, bool) {
	value, ok := t.Configs[key]
	if !ok {
		value, ok = t.Defaults[key]
	}
	return value, ok
}

// effective is config, but follows the -2 by which a local retention defers to the overall one (KIP-405).
func (t *Topic) effective(key string) (string, bool) {
	value, ok := t.config(key)
	if strings.HasPrefix(key, "local.retention.") && strings.TrimSpace(value) == "-2" {
		return t.config(strings.TrimPrefix(key, "local."))
	}
	return value, ok
}

// state is a topic under judgement. After a change, only what the change touched is judged, so that a topic with
// several violations can be repaired one at a time.
type state struct {
	Topic
	before    Topic
	changed   bool // before is set
	principal string
	requested bool // a client is asking, so principal means something
}

func (s *state) newPartitions() bool {
	return s.Partitions > 0 && (!s.changed || s.Partitions != s.before.Partitions)
}

func (s *state) newReplicationFactor() bool {
	return s.ReplicationFactor > 0 && (!s.changed || s.ReplicationFactor != s.before.ReplicationFactor)
}

func (s *state) newConfig(key string) bool {
	if !s.changed {
		return true
	}
	was, had := s.before.config(key)
	is, has := s.config(key)
	if had != has || !rule.SameValue(key, was, is) {
		return true
	}
	was, _ = s.before.effective(key)
	is, _ = s.effective(key)
	return !rule.SameValue(key, was, is)
}
