package topicchange

import (
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/policy"
)

// updates judges one request's changes to existing topics, by the state that each would leave.
type updates struct {
	review  *Review
	allowed map[string]transition // by logical name, for the topics that were judged
}

// transition is a topic's state on either side of a change.
type transition struct{ before, after policy.Topic }

func newUpdates(r *Review) updates { return updates{review: r, allowed: map[string]transition{}} }

// judge calls edit on a copy of the topic's state, if any rule looks at it, and judges the result. Edit refuses a
// change whose result it cannot tell. Where the policies only audit, nothing is refused: the broker answers instead.
func (u updates) judge(logical string, edit func(*policy.Topic) *event.Refusal) *event.Refusal {
	r := u.review
	t, refusal := r.exchange.Topic(logical)
	if refusal == nil {
		refusal = r.exchange.Enforce(t.ReadOnly, t, kerr.PolicyViolation)
	}
	if refusal != nil || !r.tracksState(t.Judged) {
		return refusal
	}
	before, refusal := u.presentState(t)
	after := before
	if refusal == nil {
		after.Configs = map[string]string{}
		maps.Copy(after.Configs, before.Configs)
		refusal = edit(&after)
	}
	if refusal != nil {
		if r.judge.Enforces(t.Judged) {
			return refusal
		}
		return nil
	}
	u.allowed[logical] = transition{before, after}
	return r.exchange.Enforce(r.judge.Change(before, after, r.principal), t, kerr.PolicyViolation)
}

// presentState returns a topic as it is now, under the name that the rules see.
func (u updates) presentState(t Topic) (policy.Topic, *event.Refusal) {
	r := u.review
	if r.mentions[t.Logical] > 1 { // as Kafka does; each change alone might pass where both together would not
		return policy.Topic{}, event.Refuse(kerr.InvalidRequest, fmt.Sprintf("topic %q is in the request more than once", t.Logical))
	}
	states, failure := r.governedStates()
	if failure != nil {
		return policy.Topic{}, failure
	}
	state, exists := states[t.Physical]
	if !exists {
		return state, unknownTopic(t)
	}
	if state.Defaults == nil { // so new that only the ledger knows it
		defaults, failure := r.brokerDefaults()
		if failure != nil {
			return state, failure
		}
		state.Defaults, state.ZeroIsUnlimited = defaults.Configs, defaults.ZeroIsUnlimited
		if state.Partitions <= 0 {
			state.Partitions = defaults.Partitions
		}
		if state.ReplicationFactor <= 0 {
			state.ReplicationFactor = defaults.ReplicationFactor
		}
	}
	state.Name = t.Judged
	return state, nil
}

// unknownTopic refuses a change to a topic that does not exist. That is not left to the broker, because the topic
// could be created before the broker reads the request, which nobody would then have judged.
func unknownTopic(t Topic) *event.Refusal {
	return event.Refuse(kerr.UnknownTopicOrPartition, fmt.Sprintf("topic %q does not exist", t.Logical))
}

// record notes and reports a change that the broker has accepted.
func (u updates) record(logical, what string) {
	t, _ := u.review.ns.names(logical) // the broker has just accepted it
	if change, judged := u.allowed[logical]; judged {
		u.review.note(t, &note{kind: noteChanged, before: change.before, after: change.after})
	}
	u.review.reportChange(t, what)
}
