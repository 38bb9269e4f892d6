package policy

import (
	"maps"
	"slices"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

func (j *Judge) judgeExpressions(v Verdict, p *member, s *state) Verdict {
	var configs map[string]string
	for _, e := range p.Expressions {
		if !s.knows(&e.Reads) || !s.concerns(&e.Reads) {
			continue
		}
		if configs == nil {
			configs = s.allConfigs()
		}
		plan := j.choose(p, s.Name).plan
		if other := j.Plan(s.Name); plan == "" && (p.Audit || !other.Audit) {
			plan = other.Name
		}
		holds, err := e.Holds(rule.Facts{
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

func (t *Topic) allConfigs() map[string]string {
	all := make(map[string]string, len(t.Defaults)+len(t.Configs))
	maps.Copy(all, t.Defaults)
	maps.Copy(all, t.Configs)
	return all
}

// knows reports whether all that an expression reads is at hand. Offline the broker's defaults are not.
func (s *state) knows(r *rule.Reads) bool {
	if r.Principal && !s.requested || r.Partitions && s.Partitions <= 0 || r.ReplicationFactor && s.ReplicationFactor <= 0 {
		return false
	}
	return s.changed || s.Defaults != nil || !slices.ContainsFunc(r.Configs, func(key string) bool {
		_, set := s.Configs[key]
		return !set
	})
}

// concerns reports whether a change touches what an expression reads. One that reads the principal and nothing
// that can be altered says who may manage the topic, so every change concerns it.
func (s *state) concerns(r *rule.Reads) bool {
	if !s.changed || r.Partitions && s.newPartitions() || r.ReplicationFactor && s.newReplicationFactor() {
		return true
	}
	if r.AllConfigs {
		return !maps.Equal(s.allConfigs(), s.before.allConfigs())
	}
	// As text, because that is how the expression sees a value.
	for _, key := range r.Configs {
		was, had := s.before.config(key)
		if is, has := s.config(key); is != was || has != had {
			return true
		}
	}
	return r.Principal && !r.Partitions && !r.ReplicationFactor && len(r.Configs) == 0
}
