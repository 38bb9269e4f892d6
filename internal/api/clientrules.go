package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

// A client that breaks a rule on its id or its software is refused as if it lacked permission, because every client
// hands those errors to its application. After a closed connection, or an error in ApiVersions, it would only reconnect.

// readCommitted is that isolation level in a Fetch.
const readCommitted = 1

// clientRules says which rules on clients and consumers a namespace has.
type clientRules struct {
	onClients, onIsolation bool
	enforced               bool // some of them
}

func clientRulesOf(ns *snapshot.Namespace) (r clientRules) {
	onIsolation := func(p *rule.Policy) bool { return p.Consume != rule.Consume{} }
	for _, p := range ns.Rules.Policies {
		r.onClients, r.onIsolation = r.onClients || p.Clients.Any(), r.onIsolation || onIsolation(p)
		r.enforced = r.enforced || !p.Audit && (p.Clients.Any() || onIsolation(p))
	}
	for _, b := range ns.Borrows {
		r.onIsolation = r.onIsolation || b.Owner != nil && slices.ContainsFunc(b.Owner.Rules.Policies, onIsolation)
	}
	return r
}

// judgedClient is the verdict on a connection's client, with the namespace, id and software that were judged.
type judgedClient struct {
	ns       *Namespace
	id       string
	software software
	verdict  policy.Verdict // emptied once it has been reported, unless it refuses
}

// judgeClient brings the verdict up to date for the next request. It allocates nothing unless something has changed.
func (s *Session) judgeClient(ns *Namespace) {
	c := &s.judgedClient
	switch {
	case !ns.clientRules.onClients:
		c.verdict = nil
	case c.ns != ns || c.id != s.Client.ID || c.software != s.software:
		judge := ns.config.Judge
		*c = judgedClient{ns, s.Client.ID, s.software, append(judge.ClientID(s.Client.ID), judge.Software(s.software.name, s.software.version)...)}
		if c.verdict.Refusal() != nil {
			s.fetchSessionsStale = true
		}
	}
}

// reportClient reports the rules that the client breaks. Those in audit mode alone are reported once on a connection.
func (s *Session) reportClient(ns *Namespace, key kmsg.Key) {
	c := &s.judgedClient
	for _, v := range c.verdict {
		ns.observer.Decided(event.Decision{Kind: event.Violation, Client: s.Client, API: key.Name()}.WithViolation(v))
	}
	if c.verdict.Refusal() == nil {
		c.verdict = nil
	}
}

// refuseClient refuses an attempt by a client that breaks a rule. Such a client may still describe things and get a
// producer id, so that a producer comes as far as the Produce, whose reply can say why it is refused.
func (x *exchange) refuseClient(a attempt) *event.Refusal {
	switch a.operation {
	case nothing, access.Describe, access.DescribeConfigs, access.IdempotentWrite:
		return nil
	}
	if !x.clientReported {
		x.clientReported = true
		x.reportClient(x.ns, x.row.key)
	}
	broken := x.judgedClient.verdict.Refusal()
	switch {
	case broken == nil:
		return nil
	case x.row.key == kmsg.Produce && a.kind == access.Topic:
		return event.Refuse(kerr.PolicyViolation, broken.Message)
	}
	return event.Refuse(denialCode(a.kind), broken.Message)
}

// noteIsolation starts a Fetch, and reports whether its topics must be judged as read uncommitted. A session serves topics
// that the request does not name, so it ends unless all of them were judged that way under the same snapshot.
func (s *Session) noteIsolation(ns *Namespace, level int8) (uncommitted bool) {
	if !ns.clientRules.onIsolation || level == readCommitted {
		s.uncommittedUnder = nil
		return false
	}
	if s.uncommittedUnder != ns {
		s.uncommittedUnder, s.fetchSessionsStale = ns, true
	}
	return true
}

// refuseUncommitted refuses a topic of a Fetch that must be read committed. Java throws IllegalStateException on
// POLICY_VIOLATION in a Fetch.
func (x *exchange) refuseUncommitted(t *topic) *event.Refusal {
	if !x.readsUncommitted {
		return nil
	}
	return x.enforce(t.uncommittedVerdict, t.namePair, kerr.TopicAuthorizationFailed)
}
