package policy

import (
	"slices"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// Name judges whether a topic may be created under this name.
func (j *Judge) Name(name string) Verdict {
	var v Verdict
	for p := range j.applying(name) {
		v = j.report(v, p, naming.Topic, name, p.conventions[naming.Topic].Faults(name))
		v = p.judgeDeclared(v, name)
	}
	return j.judgeRivalPlans(v, name)
}

// Write judges whether an existing topic of this name may be written.
func (j *Judge) Write(name string) Verdict {
	var v Verdict
	for p := range j.applying(name) {
		if p.AllowExisting {
			continue
		}
		faults := slices.DeleteFunc(p.conventions[naming.Topic].Faults(name), func(f rule.Fault) bool {
			return j.tolerates(p, name, "naming."+f.Setting)
		})
		v = j.report(v, p, naming.Topic, name, faults)
	}
	return v
}

// Group judges a group id.
func (j *Judge) Group(id string) Verdict { return j.judgeID(naming.Group, id) }

// TransactionalID judges a transactional id.
func (j *Judge) TransactionalID(id string) Verdict { return j.judgeID(naming.TransactionalID, id) }

func (j *Judge) judgeID(kind naming.Kind, id string) Verdict {
	var v Verdict
	for _, p := range j.policies {
		v = j.report(v, p, kind, id, p.conventions[kind].Faults(id))
	}
	return v
}

func (j *Judge) report(v Verdict, p *member, kind naming.Kind, name string, faults []rule.Fault) Verdict {
	if len(faults) == 0 {
		return v
	}
	section := [...]string{"naming.", "groups.", "transactional_ids."}[kind]
	noun := [...]string{"topic name", "group id", "transactional id"}[kind]
	hint := p.conventions[kind].Suggest(name, func(other string) bool { return j.wouldPass(p, kind, other) })
	if hint != "" {
		hint = "; try " + rule.Quote(hint)
	}
	for _, f := range faults {
		v = append(v, p.violation(section+f.Setting, kind, name, "%s %s %s%s", noun, rule.Quote(name), f.Text, hint))
	}
	return v
}

// wouldPass reports whether a name that one policy suggests satisfies it and every enforced policy.
func (j *Judge) wouldPass(suggesting *member, kind naming.Kind, name string) bool {
	for _, p := range j.policies {
		if p != suggesting && (p.Audit || kind == naming.Topic && !p.Covers(name)) {
			continue
		}
		if p.conventions[kind].Faults(name) != nil || kind == naming.Topic && p.judgeDeclared(nil, name) != nil {
			return false
		}
	}
	return true
}
