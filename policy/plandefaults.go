package policy

import "github.com/topicwarden/topicwarden/internal/rule"

// KeepsConfig reports whether a config that is set on a topic stays when a client deletes it or leaves it out. That is
// so for a plan's value that the topic is held to, or that the client was told is a default.
func (j *Judge) KeepsConfig(name, key, value string) bool {
	for p := range j.policiesFor(name) {
		if (p.OnConflict != rule.Keep || p.DescribeAsDefault) && j.givesValue(p, name, key, value) {
			return true
		}
	}
	return false
}

// DescribesAsDefault reports whether clients are told that a config which is set on a topic is a default.
func (j *Judge) DescribesAsDefault(name, key, value string) bool {
	for p := range j.policiesFor(name) {
		if p.DescribeAsDefault && j.givesValue(p, name, key, value) {
			return true
		}
	}
	return false
}

// givesValue reports whether p, which covers the topic, is enforced and gives it this value through a plan or topology.
func (j *Judge) givesValue(p *appliedPolicy, name, key, value string) bool {
	values := j.choosePlan(p, name).values
	if p.Audit || values == nil {
		return false
	}
	wanted, named := values.Configs[key]
	return named && rule.SameValue(key, value, wanted)
}
