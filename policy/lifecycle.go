package policy

import "github.com/topicwarden/topicwarden/naming"

// AutoCreate judges whether a topic may be created automatically when a client first uses it. Create judges the topic
// itself.
func (j *Judge) AutoCreate(name string) Verdict {
	var v Verdict
	for p := range j.policiesFor(name) {
		if p.DenyAutoCreate {
			v = append(v, p.violation("auto_create", naming.Topic, name, "topic %q must be created before it is used", name))
		}
	}
	return v
}

// Delete is DeleteAs for a client without a login, and a topic of which only the name is known.
func (j *Judge) Delete(name string) Verdict { return j.DeleteAs(Topic{Name: name}, "") }

// DeleteAs judges a principal's deletion of a topic or of its records. A CEL rule is skipped if it reads a count or a
// config that t leaves out; DeleteNeedsState says whether there is such a rule.
func (j *Judge) DeleteAs(t Topic, principal string) Verdict {
	var v Verdict
	s := judgedTopic{Topic: t, isDeletion: true, principal: principal, fromClient: true}
	for p := range j.policiesFor(t.Name) {
		if p.DenyDelete {
			v = append(v, p.violation("delete", naming.Topic, t.Name, "topic %q and its records must not be deleted", t.Name))
		}
		v = j.judgeExpressions(v, p, p.DeleteExpressions, &s)
	}
	return v
}

// DeleteNeedsState reports whether a rule on deleting this topic reads its counts or configs, and whether such a rule
// is enforced.
func (j *Judge) DeleteNeedsState(name string) (needed, enforced bool) {
	for p := range j.policiesFor(name) {
		for _, e := range p.DeleteExpressions {
			if e.Reads.State() {
				needed, enforced = true, enforced || !p.Audit
			}
		}
	}
	return needed, enforced
}
