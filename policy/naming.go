package policy

import (
	"slices"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// Name judges whether a topic may be created under this name.
func (j *Judge) Name(name string) Verdict {
	var v Verdict
	for p := range j.policiesFor(name) {
		v = j.appendNamingViolations(v, p, naming.Topic, name, p.conventions[naming.Topic].Mismatches(name))
		v = p.judgeDeclared(v, name)
	}
	return j.judgePlanConflicts(v, name)
}

// Write judges whether an existing topic of this name may be written.
func (j *Judge) Write(name string) Verdict {
	var v Verdict
	for p := range j.policiesFor(name) {
		if p.AllowExisting {
			continue
		}
		v = j.appendNamingViolations(v, p, naming.Topic, name, j.untolerated(p, naming.Topic, name))
	}
	return v
}

// Group judges a group id. What a baseline lists for it is tolerated.
func (j *Judge) Group(id string) Verdict { return j.judgeID(naming.Group, id) }

// TransactionalID judges a transactional id. What a baseline lists for it is tolerated.
func (j *Judge) TransactionalID(id string) Verdict { return j.judgeID(naming.TransactionalID, id) }

// judgeID judges a group or transactional id by every policy, since a policy's topics and except select only topics.
func (j *Judge) judgeID(kind naming.Kind, id string) Verdict {
	var v Verdict
	for _, p := range j.policies {
		v = j.appendNamingViolations(v, p, kind, id, j.untolerated(p, kind, id))
	}
	return v
}

// ExistingID is Existing for a group or transactional id.
func (j *Judge) ExistingID(kind naming.Kind, id string) (violations, tolerated Verdict) {
	for _, p := range j.policies {
		for _, v := range j.appendNamingViolations(nil, p, kind, id, p.conventions[kind].Mismatches(id)) {
			if j.inBaseline(p, id, v.Rule) {
				tolerated = append(tolerated, v)
			} else {
				violations = append(violations, v)
			}
		}
	}
	return violations, tolerated
}

// untolerated returns the ways in which a name breaks the policy's convention that its baseline does not list.
func (j *Judge) untolerated(p *appliedPolicy, kind naming.Kind, name string) []rule.Mismatch {
	return slices.DeleteFunc(p.conventions[kind].Mismatches(name), func(m rule.Mismatch) bool {
		return j.inBaseline(p, name, namingRule(kind, m))
	})
}

// namingRule is the name under which a mismatch is reported, such as groups.pattern.
func namingRule(kind naming.Kind, m rule.Mismatch) string {
	return [...]string{"naming.", "groups.", "transactional_ids.", "clients.id."}[kind] + m.Setting
}

// appendNamingViolations adds a violation to v for each mismatch, with a suggested name if one would pass, or else
// with the policy's example.
func (j *Judge) appendNamingViolations(v Verdict, p *appliedPolicy, kind naming.Kind, name string, mismatches []rule.Mismatch) Verdict {
	if len(mismatches) == 0 {
		return v
	}
	noun := [...]string{"topic name", "group id", "transactional id", "client id"}[kind]
	hint := p.conventions[kind].Suggest(name, func(other string) bool { return j.wouldPass(p, kind, other) })
	if hint != "" {
		hint = "; try " + rule.Quote(hint)
	} else if example := p.conventions[kind].Example; example != "" {
		hint = "; for example " + rule.Quote(string(example))
	}
	for _, f := range mismatches {
		v = append(v, p.violation(namingRule(kind, f), kind, name, "%s %s %s%s", noun, rule.Quote(name), f.Text, hint))
	}
	return v
}

// wouldPass reports whether a name that one policy suggests satisfies it and every enforced policy.
func (j *Judge) wouldPass(suggesting *appliedPolicy, kind naming.Kind, name string) bool {
	if kind == naming.Topic && !rule.FitsTopicName(name) {
		return false
	}
	for _, p := range j.policies {
		if p != suggesting && (p.Audit || kind == naming.Topic && !p.Covers(name)) {
			continue
		}
		if p.conventions[kind].Mismatches(name) != nil || kind == naming.Topic && p.judgeDeclared(nil, name) != nil {
			return false
		}
	}
	return true
}
