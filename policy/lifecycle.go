package policy

import "github.com/topicwarden/topicwarden/naming"

// AutoCreate judges whether a topic may come into being because a client asked about it. Create judges the rest.
func (j *Judge) AutoCreate(name string) Verdict {
	var v Verdict
	for p := range j.applying(name) {
		if p.DenyAutoCreate {
			v = append(v, p.violation("auto_create", naming.Topic, name, "topic %q must be created before it is used", name))
		}
	}
	return v
}

// Delete judges the deletion of a topic or of its records.
func (j *Judge) Delete(name string) Verdict {
	var v Verdict
	for p := range j.applying(name) {
		if p.DenyDelete {
			v = append(v, p.violation("delete", naming.Topic, name, "topic %q and its records must not be deleted", name))
		}
	}
	return v
}
