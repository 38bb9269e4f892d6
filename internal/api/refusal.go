package api

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// refusal is the gateway's own answer to an item or a request. It is no failure: the connection goes on.
type refusal struct {
	code    int16
	message string
	// whole refuses the request, not just the item.
	whole bool
}

func refuse(code *kerr.Error, message string) *refusal {
	return &refusal{code: code.Code, message: message}
}

func (r *row) denied() *refusal {
	message := r.key.Name() + " concerns the whole cluster, and is not served to this namespace"
	if r.reach == nobody {
		message = r.key.Name() + " is not served through the gateway"
	}
	return &refusal{code: cmp.Or(r.denial, kerr.ClusterAuthorizationFailed.Code), message: message}
}

// outOfScope reports the refusal of something that concerns the cluster, and so names no resource.
func (x *exchange) outOfScope(r *refusal) *refusal {
	x.ns.observer.Decided(event.Decision{
		Kind: event.Violation, Outcome: event.Refused, Client: x.Client, API: x.row.key.Name(), Rule: ruleScope, Message: r.message,
	})
	return r
}

// lookupFailed logs a failed look-up and returns the retriable answer to it. The cause stays in the log, since it
// may hold a broker's address.
func (x *exchange) lookupFailed(err error) *refusal {
	x.conn.LookupFailed(err)
	return &refusal{
		code:    cmp.Or(x.row.retry, kerr.RequestTimedOut.Code),
		message: "the gateway could not ask the cluster for what it needs to judge this; try again",
		whole:   x.row.key != kmsg.Metadata, // whose reply is no use without the brokers
	}
}

// judged reports a verdict, and returns its refusal under code, or nil if the request may go on.
func (x *exchange) judged(v policy.Verdict, name namePair, code *kerr.Error) *refusal {
	x.report(x.ns, x.row.key, v, name)
	if broken := v.Refusal(); broken != nil {
		return refuse(code, broken.Message)
	}
	return nil
}

// report tells the observer of each violation.
func (s *Session) report(t *Namespace, key kmsg.Key, v policy.Verdict, name namePair) {
	for i := range v {
		d := s.decision(key, event.Violation, v[i].Kind, name)
		d.Outcome, d.Policy, d.Rule, d.Message = event.Refused, v[i].Policy, v[i].Rule, v[i].Message
		if v[i].Audit {
			d.Outcome = event.Audited
		}
		t.observer.Decided(d)
	}
}

// changedTopic tells the observer that a topic was created, altered or deleted.
func (x *exchange) changedTopic(logical, what string) {
	physical, _ := x.ns.config.Topics.Physical(logical) // the broker has just accepted it
	d := x.decision(x.row.key, event.TopicChange, naming.Topic, namePair{logical, physical})
	d.Message = what
	x.ns.observer.Decided(d)
}

func (s *Session) decision(key kmsg.Key, kind event.DecisionKind, resource naming.Kind, name namePair) event.Decision {
	return event.Decision{
		Kind: kind, Outcome: event.Applied, Client: s.Client, API: key.Name(),
		Resource: resource.String(), Logical: name.logical, Physical: name.physical,
	}
}

// The rules that a namespace enforces by itself, as metrics and the audit trail name them.
const (
	ruleName        = "namespace.name"
	ruleReadOnly    = "namespace.read_only"
	ruleTopicID     = "namespace.topic_id"
	ruleBatch       = "namespace.batch"
	ruleScope       = "namespace.scope"
	ruleDeadLetters = "namespace.dead_letter_topic"
)

// ownRule is the verdict of one of those rules.
func ownRule(rule string, kind naming.Kind, message string) policy.Verdict {
	return policy.Verdict{{Rule: rule, Kind: kind, Message: message}}
}
