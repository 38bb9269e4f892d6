package api

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// createTopics judges each topic as it would come out, and gives it its plan. Auto-creation goes through here too.
func createTopics(x *exchange, request *kmsg.CreateTopicsRequest) (kmsg.Response, error) {
	c := creationsOf(x, request.Topics, func(t kmsg.CreateTopicsRequestTopic) string { return t.Topic })
	defer c.end()
	sift(x, "Topics", &request.Topics, c.admit)
	reply, err := relayThen(x, request, func(reply *kmsg.CreateTopicsResponse) {
		for _, t := range reply.Topics {
			switch {
			case request.ValidateOnly:
			case t.ErrorCode == 0:
				c.created(t.Topic)
				x.learn(&t.Topic, t.TopicID, int(t.NumPartitions))
			case t.ErrorCode == kerr.RequestTimedOut.Code:
				c.reserve(t.Topic)
			}
		}
	})
	if reply == nil && !request.ValidateOnly {
		c.reserveAll()
	}
	return reply, err
}

// creations judges the new topics of one request.
type creations struct {
	*admission
	admitted map[string]policy.Outcome // by logical name, with the default counts filled in where they are known
}

func creationsOf[Item any](x *exchange, items []Item, name func(Item) string) *creations {
	return &creations{admissionOf(x, items, func(item Item) (string, bool) { return name(item), true }), map[string]policy.Outcome{}}
}

func (c *creations) admit(item *kmsg.CreateTopicsRequestTopic) *refusal {
	t, r := c.topic(item.Topic)
	if r != nil {
		return r
	}
	outcome, r := c.judge(t, creationOf(item, t.judged, c.Client.Principal))
	if r != nil {
		return r
	}
	// Under KRaft -1 means the controller's default, which need not be the broker's that was judged.
	if judge, resolved := c.ns.config.Judge, c.admitted[t.logical].Topic; judge.Enforces(t.judged) || judge.HasQuota() {
		outcome.Topic.Partitions = cmp.Or(resolved.Partitions, outcome.Topic.Partitions)
		outcome.Topic.ReplicationFactor = cmp.Or(resolved.ReplicationFactor, outcome.Topic.ReplicationFactor)
	}
	applyOutcome(item, outcome.Topic)
	return nil
}

// judge returns the outcome with TOPIC_ALREADY_EXISTS too.
func (c *creations) judge(t *topic, creation policy.Creation) (policy.Outcome, *refusal) {
	judge := c.ns.config.Judge
	if judge.HasQuota() && !c.readUsage() {
		return policy.Outcome{}, c.failed
	}
	countsDefault := creation.Partitions == -1 && judge.Limits().Partitions > 0
	if countsDefault || judge.NeedsState(t.judged) {
		if c.readDefaults() {
			creation.DefaultPartitions, creation.DefaultReplicationFactor = c.defaults.Partitions, c.defaults.ReplicationFactor
			creation.Defaults = c.defaults.Configs
		} else if countsDefault || judge.Enforces(t.judged) {
			return policy.Outcome{}, c.failed
		}
	}
	outcome := judge.Create(creation)
	resolved := outcome
	if resolved.Topic.Partitions == -1 {
		resolved.Topic.Partitions = creation.DefaultPartitions
	}
	if resolved.Topic.ReplicationFactor == -1 {
		resolved.Topic.ReplicationFactor = creation.DefaultReplicationFactor
	}
	verdict := slices.Concat(t.readOnly, outcome.Verdict)
	if judge.HasQuota() {
		verdict = append(verdict, c.quota(t, resolved.Topic.Partitions)...)
	}

	// Kafka says that a topic exists before it runs a policy, and applications that create what is missing rely on it.
	if len(verdict) > 0 {
		if !c.readExisting() && verdict.Refusal() != nil {
			return outcome, c.failed
		}
		if _, exists := c.existing[t.physical]; exists {
			return outcome, refuse(kerr.TopicAlreadyExists, fmt.Sprintf("Topic '%s' already exists.", t.logical))
		}
		if r := c.judged(verdict, t.namePair, kerr.PolicyViolation); r != nil {
			return outcome, r
		}
	}
	if _, exists := c.existing[t.physical]; judge.HasQuota() && !exists {
		c.claim(t, resolved.Topic.Partitions)
	}
	c.admitted[t.logical] = resolved
	return outcome, nil
}

// created notes and reports a new topic, and what its plan replaced.
func (c *creations) created(logical string) {
	outcome := c.admitted[logical]
	what := "created"
	if outcome.Plan != "" {
		what += " with plan " + outcome.Plan
	}
	c.changedTopic(logical, what)
	physical, _ := c.ns.config.Topics.Physical(logical) // the broker has just accepted it
	c.ns.ledger.Created(physical, outcome.Topic)
	c.awaitNoLonger(logical)
	for _, o := range outcome.Overrides {
		d := c.decision(c.row.key, event.Override, naming.Topic, namePair{logical, physical})
		d.Policy, d.Rule = o.Policy, "plans"
		d.Message = fmt.Sprintf("plan %s sets %s to %s, not %s", o.Plan, o.Key, o.Value, o.Asked)
		c.ns.observer.Decided(d)
	}
}

func creationOf(item *kmsg.CreateTopicsRequestTopic, name, principal string) policy.Creation {
	c := policy.Creation{
		Topic:     policy.Topic{Name: name, Partitions: item.NumPartitions, ReplicationFactor: item.ReplicationFactor},
		Principal: principal,
	}
	if len(item.ReplicaAssignment) > 0 { // the broker insists that every partition has as many replicas
		c.Assigned = true
		c.Partitions, c.ReplicationFactor = int32(len(item.ReplicaAssignment)), int16(len(item.ReplicaAssignment[0].Replicas))
	}
	for _, config := range item.Configs {
		if config.Value != nil {
			if c.Configs == nil {
				c.Configs = map[string]string{}
			}
			c.Configs[config.Name] = *config.Value
		}
	}
	return c
}

// applyOutcome makes the request ask for exactly what was judged: a key that is given twice goes out once.
func applyOutcome(item *kmsg.CreateTopicsRequestTopic, t policy.Topic) {
	if len(item.ReplicaAssignment) == 0 {
		item.NumPartitions, item.ReplicationFactor = t.Partitions, t.ReplicationFactor
	}
	item.Configs = slices.DeleteFunc(item.Configs, func(config kmsg.CreateTopicsRequestTopicConfig) bool {
		_, judged := t.Configs[config.Name]
		return judged || config.Value != nil // a null value is the broker's to refuse
	})
	for _, name := range slices.Sorted(maps.Keys(t.Configs)) {
		item.Configs = append(item.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: kmsg.StringPtr(t.Configs[name])})
	}
}
