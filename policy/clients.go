package policy

import (
	"strings"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// clientID is the kind under which this package keeps the naming rules on client ids. No violation has it.
const clientID = naming.TransactionalID + 1

// ClientID judges a client id, which is empty for a client that gives none. The violations concern no topic, group or
// transactional id, so their Kind and Name are not set.
func (j *Judge) ClientID(id string) (v Verdict) {
	for _, p := range j.policies {
		v = j.appendNamingViolations(v, p, clientID, id, p.conventions[clientID].Mismatches(id))
	}
	for i := range v {
		v[i].Kind, v[i].Name = 0, ""
	}
	return v
}

// Software judges the name and version that a client gives in ApiVersions. As with ClientID, Kind and Name are not set.
func (j *Judge) Software(name, version string) (v Verdict) {
	for _, p := range j.policies {
		if least, listed := p.Clients.MinVersions[strings.ToLower(name)]; listed && rule.Version(version).Before(least) {
			v = append(v, p.violation("clients.min_versions", 0, "", "%s must be of version %s or later, not %s", name, least, rule.Quote(version)))
		}
	}
	return v
}

// ReadUncommitted judges whether a topic may be read with the isolation level read_uncommitted.
func (j *Judge) ReadUncommitted(name string) (v Verdict) {
	for p := range j.policiesFor(name) {
		if p.Consume.Isolation == rule.ReadCommitted {
			v = append(v, p.violation("consume.isolation", naming.Topic, name, "topic %q must be read with isolation.level=read_committed", name))
		}
	}
	return v
}
