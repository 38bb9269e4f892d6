package policy

import (
	"maps"
	"slices"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// judgeExpressions adds a violation to v for each of the policy's given CEL rules that is false or cannot be evaluated.
func (j *Judge) judgeExpressions(v Verdict, p *appliedPolicy, expressions []*rule.Expression, s *judgedTopic) Verdict {
	var configs map[string]string
	for _, e := range expressions {
		if !s.hasInputs(&e.Reads) || !s.changesInputs(&e.Reads) {
			continue
		}
		if configs == nil {
			configs = s.allConfigs()
		}
		plan := j.choosePlan(p, s.Name).plan
		if other := j.sharedPlan(s.Name); plan == "" && (p.Audit || !other.Audit) {
			plan = other.Name
		}
		holds, err := e.Evaluate(rule.Inputs{
			Name: s.Name, Plan: plan, Principal: s.principal, Namespace: &j.namespace,
			Partitions: int(s.Partitions), ReplicationFactor: int(s.ReplicationFactor), Configs: configs,
		})
		if err != nil {
			v = append(v, p.violation(e.Rule, naming.Topic, s.Name, "topic %q: %s (the rule could not be evaluated: %.200s)",
				s.Name, e.Message, err))
		} else if !holds {
			v = append(v, p.violation(e.Rule, naming.Topic, s.Name, "topic %q: %s", s.Name, e.Message))
		}
	}
	return v
}

// allConfigs returns the topic's configs merged with the broker's defaults, in a new map.
func (t *Topic) allConfigs() map[string]string {
	all := make(map[string]string, len(t.Defaults)+len(t.Configs))
	for _, configs := range []map[string]string{t.Defaults, t.Configs} {
		for key := range configs {
			all[key], _ = t.config(key)
		}
	}
	return all
}

// hasInputs reports whether every input that an expression reads is known. Offline, the broker's defaults are not.
func (s *judgedTopic) hasInputs(r *rule.Reads) bool {
	if r.Principal && !s.fromClient || r.Partitions && s.Partitions <= 0 || r.ReplicationFactor && s.ReplicationFactor <= 0 {
		return false
	}
	if s.isDeletion && r.AllConfigs && s.Defaults == nil {
		return false
	}
	return s.isChange || s.Defaults != nil || !slices.ContainsFunc(r.Configs, func(key string) bool {
		_, set := s.Configs[key]
		return !set
	})
}

// changesInputs reports whether a change alters an input that an expression reads. An expression that reads the
// principal and nothing that can be altered decides who may manage the topic, so it is evaluated for every change.
func (s *judgedTopic) changesInputs(r *rule.Reads) bool {
	if !s.isChange || r.Partitions && s.partitionsAreNew() || r.ReplicationFactor && s.replicationFactorIsNew() {
		return true
	}
	if r.AllConfigs {
		return !maps.Equal(s.allConfigs(), s.before.allConfigs())
	}
	// Values are compared as text, because that is how the expression sees them.
	for _, key := range r.Configs {
		was, had := s.before.config(key)
		if is, has := s.config(key); is != was || has != had {
			return true
		}
	}
	return r.Principal && !r.State()
}
