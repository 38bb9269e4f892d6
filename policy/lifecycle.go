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

// Delete judges the deletion of a topic or of its records.
func (j *Judge) Delete(name string) Verdict {
	var v Verdict
	for p := range j.policiesFor(name) {
		if p.DenyDelete {
			v = append(v, p.violation("delete", naming.Topic, name, "topic %q and its records must not be deleted", name))
		}
	}
	return v
}
