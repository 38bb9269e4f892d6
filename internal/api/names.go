package api

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// topic is anyTopic for a topic on which the client has what the API needs. That is checked first, so that a refusal
// tells nothing about the topic.
func (x *exchange) topic(logical string) (*topic, *event.Refusal) {
	if r := x.permitName(access.Topic, logical); r != nil {
		return nil, r
	}
	t, r := x.anyTopic(logical)
	if r == nil {
		r = x.refuseUncommitted(t)
	}
	if r == nil {
		r = x.refuseFenced(t.fence, naming.Topic, t.namePair)
	}
	return t, r
}

// anyTopic returns a topic by its logical name, or reports and refuses a name that is illegal or not the namespace's.
func (x *exchange) anyTopic(logical string) (*topic, *event.Refusal) {
	t, err := x.ns.topic(logical)
	if err == nil {
		x.lastMapped[naming.Topic] = t.namePair
		return t, nil
	}
	code := kerr.InvalidTopicException
	if errors.Is(err, naming.ErrForeign) {
		code = kerr.TopicAuthorizationFailed
	} else if x.row.key == kmsg.CreateTopics {
		if v := x.ns.config.Judge.Name(x.ns.config.Topics.Judged(logical)).Refusal(); v != nil {
			err = fmt.Errorf("%w; %s", err, v.Message) // it may suggest a name
		}
	}
	return nil, x.enforce(namespaceVerdict(event.RuleName, naming.Topic, err.Error()), namePair{logical: logical}, code)
}

// physicalTopic maps a topic name of a request.
func (x *exchange) physicalTopic(logical string, unchecked bool) (string, *event.Refusal) {
	find := x.topic
	if unchecked {
		find = x.anyTopic
	}
	t, r := find(logical)
	if r != nil {
		return "", r
	}
	return t.physical, x.refuseReadOnly(t)
}

// refuseReadOnly refuses a read-only alias or a borrowed topic in an API that writes.
func (x *exchange) refuseReadOnly(t *topic) *event.Refusal {
	addsRecords := x.row.key == kmsg.Produce || x.row.key == kmsg.AddPartitionsToTxn
	if !x.row.writes || addsRecords && t.takesRecords() {
		return nil
	}
	return x.enforce(t.readOnly, t.namePair, kerr.PolicyViolation)
}

// readOnlyVerdict is the violation of changing a read-only alias.
func readOnlyVerdict(logical string) policy.Verdict {
	return namespaceVerdict(event.RuleReadOnly, naming.Topic, fmt.Sprintf("topic %q is a read-only alias in this namespace", logical))
}

// acceptedID is a group or transactional id that was let through. A connection says the same one again and again, so
// it is mapped, judged and reported once.
type acceptedID struct {
	ns *Namespace
	namePair
	fence snapshot.Fence
}

func (ns *Namespace) accept(kind naming.Kind, name namePair) acceptedID {
	return acceptedID{ns, name, ns.snapshot.FenceOn(ns.config, kind, name.physical)}
}

// is reports whether this is the id, accepted under the same snapshot.
func (a *acceptedID) is(ns *Namespace, logical string) bool {
	return a.ns == ns && a.logical == logical
}

func (x *exchange) physicalGroup(logical string) (string, *event.Refusal) {
	if r := x.permitName(access.Group, logical); r != nil {
		return "", r
	}
	code := kerr.GroupAuthorizationFailed
	if logical == "" {
		code = kerr.InvalidGroupID
	}
	return x.physicalID(&x.lastGroup, naming.Group, logical, x.ns.config.Judge.Group, code)
}

func (x *exchange) physicalTransactionalID(logical string) (string, *event.Refusal) {
	if r := x.permitName(access.TransactionalID, logical); r != nil {
		return "", r
	}
	judge := x.ns.config.Judge.TransactionalID
	return x.physicalID(&x.lastTransactionalID, naming.TransactionalID, logical, judge, kerr.TransactionalIDAuthorizationFailed)
}

// physicalID maps and judges a group or transactional id, unless it is the one that the connection used last. Code is
// the error of a refusal.
func (x *exchange) physicalID(last *acceptedID, kind naming.Kind, logical string, judge func(string) policy.Verdict, code *kerr.Error) (string, *event.Refusal) {
	if !last.is(x.ns, logical) {
		mapper := x.ns.config.Mapper(kind)
		physical, err := mapper.Physical(logical)
		if err != nil {
			return "", x.enforce(namespaceVerdict(event.RuleName, kind, err.Error()), namePair{logical: logical}, code)
		}
		name := namePair{logical, physical}
		if r := x.enforce(judge(mapper.Judged(logical)), name, code); r != nil {
			return "", r
		}
		*last = x.ns.accept(kind, name)
	}
	x.lastMapped[kind] = last.namePair
	return last.physical, x.refuseFenced(last.fence, kind, last.namePair)
}

// cleanTransactionalID maps a transactional id on the data lane. It returns false for one that is denied or breaks a rule, which the
// control lane must report.
func (s *Session) cleanTransactionalID(ns *Namespace, logical string) (string, bool) {
	if !s.permissions.rights.Allows(access.Write, access.TransactionalID, logical) {
		return "", false
	}
	if !s.lastTransactionalID.is(ns, logical) {
		logical = strings.Clone(logical)
		physical, err := ns.config.TransactionalIDs.Physical(logical)
		if err != nil || ns.config.Judge.TransactionalID(ns.config.TransactionalIDs.Judged(logical)) != nil {
			return "", false
		}
		s.lastTransactionalID = ns.accept(naming.TransactionalID, namePair{logical, physical})
	}
	return s.lastTransactionalID.physical, true
}
