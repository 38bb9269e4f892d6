package api

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// denied is the answer to a namespace that is not in the API's audience.
func (r *row) denied() *event.Refusal {
	message := r.key.Name() + " concerns the whole cluster, and is not served to this namespace"
	if r.audience == nobody {
		message = r.key.Name() + " is not served through the gateway"
	}
	return &event.Refusal{Code: cmp.Or(r.deniedCode, kerr.ClusterAuthorizationFailed.Code), Message: message}
}

// reportOutOfScope reports the refusal of something that concerns the cluster, and so names no resource.
func (x *exchange) reportOutOfScope(r *event.Refusal) *event.Refusal {
	x.ns.observer.Decided(event.Decision{
		Kind: event.Violation, Outcome: event.Refused, Client: x.Client, API: x.row.key.Name(), Rule: event.RuleScope, Message: r.Message,
	})
	return r
}

// enforce reports a verdict, and returns its refusal under code, or nil if the request may go on.
func (x *exchange) enforce(v policy.Verdict, name namePair, code *kerr.Error) *event.Refusal {
	x.report(x.ns, x.row.key, v, name)
	if broken := v.Refusal(); broken != nil {
		x.noteRuledOut(name.logical, broken.Rule)
		return event.Refuse(code, broken.Message)
	}
	return nil
}

// report tells the observer of each violation.
func (s *Session) report(ns *Namespace, key kmsg.Key, v policy.Verdict, name namePair) {
	for i := range v {
		d := s.decision(key, event.Violation, v[i].Kind, name).WithViolation(v[i])
		ns.observer.Decided(d)
		ns.reportToOwner(d)
	}
}

// decision starts an audit entry about this client.
func (s *Session) decision(key kmsg.Key, kind event.DecisionKind, resource naming.Kind, name namePair) event.Decision {
	return event.Decision{
		Kind: kind, Outcome: event.Applied, Client: s.Client, API: key.Name(),
		Resource: resource.String(), Logical: name.logical, Physical: name.physical,
	}
}

// namespaceVerdict is the verdict of a rule that the namespace enforces by itself.
func namespaceVerdict(rule string, kind naming.Kind, message string) policy.Verdict {
	return policy.Verdict{{Rule: rule, Kind: kind, Message: message}}
}
