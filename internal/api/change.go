package api

import (
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/policy"
)

// changes judges one request's changes to existing topics, by the state that each would leave.
type changes struct {
	*admission
	passed map[string]transition // by logical name, for the topics that were judged
}

type transition struct {
	physical      string
	before, after policy.Topic
}

func changesOf[Item any](x *exchange, items []Item, topicOf func(Item) (logical string, isTopic bool)) *changes {
	return &changes{admission: admissionOf(x, items, topicOf), passed: map[string]transition{}}
}

// judge calls edit on a copy of the topic's state, if any rule looks at it. Edit returns the refusal for a change
// whose result it cannot tell. Where the policies only audit, nothing is refused: the broker answers instead.
func (c *changes) judge(logical string, edit func(*policy.Topic) *refusal) *refusal {
	t, r := c.topic(logical)
	if r == nil {
		r = c.mayChange(t)
	}
	if r != nil || !c.ns.config.Judge.Governs(t.judged) {
		return r
	}
	before, r := c.stateOf(t)
	after := before
	if r == nil {
		after.Configs = map[string]string{}
		maps.Copy(after.Configs, before.Configs)
		r = edit(&after)
	}
	if r != nil {
		if c.ns.config.Judge.Enforces(t.judged) {
			return r
		}
		return nil
	}
	c.passed[logical] = transition{t.physical, before, after}
	return c.judged(c.ns.config.Judge.Change(before, after, c.Client.Principal), t.namePair, kerr.PolicyViolation)
}

func (c *changes) stateOf(t *topic) (policy.Topic, *refusal) {
	if c.mentions[t.logical] > 1 { // as Kafka does; each alone might pass where both together would not
		return policy.Topic{}, refuse(kerr.InvalidRequest, fmt.Sprintf("topic %q is in the request more than once", t.logical))
	}
	if !c.readStates() {
		return policy.Topic{}, c.failed
	}
	state, exists := c.states[t.physical]
	if !exists {
		return state, unknownTopic(t)
	}
	if state.Defaults == nil { // so new that only the ledger knows it
		if !c.readDefaults() {
			return state, c.failed
		}
		state.Defaults = c.defaults.Configs
		if state.Partitions <= 0 {
			state.Partitions = c.defaults.Partitions
		}
		if state.ReplicationFactor <= 0 {
			state.ReplicationFactor = c.defaults.ReplicationFactor
		}
	}
	state.Name = t.judged
	return state, nil
}

// unknownTopic is answered here, since the topic could appear before the broker reads a request that nobody judged.
func unknownTopic(t *topic) *refusal {
	return refuse(kerr.UnknownTopicOrPartition, fmt.Sprintf("topic %q does not exist", t.logical))
}

// made notes and reports a change that the broker has accepted.
func (c *changes) made(logical, what string) {
	if t, judged := c.passed[logical]; judged {
		c.ns.ledger.Changed(t.physical, t.before, t.after)
	}
	c.changedTopic(logical, what)
}
