package api

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// topic returns a topic by its logical name, or reports and refuses a name that is illegal or not the namespace's.
func (x *exchange) topic(logical string) (*topic, *refusal) {
	t, err := x.ns.topic(logical)
	if err == nil {
		x.last[naming.Topic] = t.namePair
		return t, nil
	}
	code := kerr.InvalidTopicException
	if errors.Is(err, naming.ErrForeign) {
		code = kerr.TopicAuthorizationFailed
	}
	return nil, x.judged(ownRule(ruleName, naming.Topic, err.Error()), namePair{logical: logical}, code)
}

func (x *exchange) topicIn(logical string) (string, *refusal) {
	t, r := x.topic(logical)
	if r != nil {
		return "", r
	}
	return t.physical, x.mayChange(t)
}

// mayChange refuses a read-only alias in an API that writes.
func (x *exchange) mayChange(t *topic) *refusal {
	if !x.row.writes {
		return nil
	}
	return x.judged(t.readOnly, t.namePair, kerr.PolicyViolation)
}

func readOnlyVerdict(logical string) policy.Verdict {
	return ownRule(ruleReadOnly, naming.Topic, fmt.Sprintf("topic %q is a read-only alias in this namespace", logical))
}

// admitted is a group or transactional id that was let through. A connection says the same one again and again, so
// it is mapped, judged and reported once.
type admitted struct {
	tenant *Namespace
	namePair
}

func (a *admitted) is(t *Namespace, logical string) bool {
	return a.tenant == t && a.logical == logical
}

func (x *exchange) groupIn(logical string) (string, *refusal) {
	code := kerr.GroupAuthorizationFailed
	if logical == "" {
		code = kerr.InvalidGroupID
	}
	return x.admit(&x.group, naming.Group, logical, x.ns.config.Judge.Group, code)
}

func (x *exchange) transactorIn(logical string) (string, *refusal) {
	judge := x.ns.config.Judge.TransactionalID
	return x.admit(&x.transactor, naming.TransactionalID, logical, judge, kerr.TransactionalIDAuthorizationFailed)
}

func (x *exchange) admit(last *admitted, kind naming.Kind, logical string, judge func(string) policy.Verdict, code *kerr.Error) (string, *refusal) {
	if !last.is(x.ns, logical) {
		mapper := x.ns.config.Mapper(kind)
		physical, err := mapper.Physical(logical)
		if err != nil {
			return "", x.judged(ownRule(ruleName, kind, err.Error()), namePair{logical: logical}, code)
		}
		name := namePair{logical, physical}
		if r := x.judged(judge(mapper.Judged(logical)), name, code); r != nil {
			return "", r
		}
		*last = admitted{x.ns, name}
	}
	x.last[kind] = last.namePair
	return last.physical, nil
}

// transactorFor is the data lane's transactorIn. It leaves to that whatever has to be reported.
func (s *Session) transactorFor(t *Namespace, logical string) (string, bool) {
	if !s.transactor.is(t, logical) {
		logical = strings.Clone(logical)
		physical, err := t.config.TransactionalIDs.Physical(logical)
		if err != nil || t.config.Judge.TransactionalID(t.config.TransactionalIDs.Judged(logical)) != nil {
			return "", false
		}
		s.transactor = admitted{t, namePair{logical, physical}}
	}
	return s.transactor.physical, true
}
