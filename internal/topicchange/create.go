package topicchange

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/policy"
)

// Creations judges the topics of a CreateTopics request, and gives them their plans.
type Creations struct {
	review       *Review
	validateOnly bool
	allowed      map[string]policy.Outcome // by logical name, with the default counts filled in where they are known
}

// Creations starts on a CreateTopics request.
func (r *Review) Creations(request *kmsg.CreateTopicsRequest) *Creations {
	for _, t := range request.Topics {
		r.mentions[t.Topic]++
	}
	return &Creations{review: r, validateOnly: request.ValidateOnly, allowed: map[string]policy.Outcome{}}
}

// Judge refuses a topic, or edits it to follow its plan.
func (c *Creations) Judge(item *kmsg.CreateTopicsRequestTopic) *event.Refusal {
	r := c.review
	t, refusal := r.exchange.Topic(item.Topic)
	if refusal != nil {
		return refusal
	}
	outcome, refusal := c.judgeCreation(t, creationOf(item, t.Judged, r.principal))
	if refusal != nil {
		return refusal
	}
	// Under KRaft -1 means the controller's default, which need not be the broker's that was judged.
	if resolved := c.allowed[t.Logical].Topic; r.judge.Enforces(t.Judged) || r.judge.HasQuota() {
		outcome.Topic.Partitions = cmp.Or(resolved.Partitions, outcome.Topic.Partitions)
		outcome.Topic.ReplicationFactor = cmp.Or(resolved.ReplicationFactor, outcome.Topic.ReplicationFactor)
	}
	applyOutcome(item, outcome.Topic)
	return nil
}

// judgeCreation applies the plan, the rules and the quotas to a new topic. It returns the outcome even if the refusal
// is TOPIC_ALREADY_EXISTS.
func (c *Creations) judgeCreation(t Topic, creation policy.Creation) (policy.Outcome, *event.Refusal) {
	r := c.review
	var used *usage
	if r.judge.HasQuota() {
		var failure *event.Refusal
		if used, failure = r.quotaUsage(); failure != nil {
			return policy.Outcome{}, failure
		}
	}
	quotaNeedsDefault := creation.Partitions == -1 && r.judge.Limits().Partitions > 0
	if quotaNeedsDefault || r.judge.NeedsState(t.Judged) {
		defaults, failure := r.brokerDefaults()
		if failure != nil && (quotaNeedsDefault || r.judge.Enforces(t.Judged)) {
			return policy.Outcome{}, failure
		}
		creation.DefaultPartitions, creation.DefaultReplicationFactor = defaults.Partitions, defaults.ReplicationFactor
		creation.Defaults = defaults.Configs
	}
	outcome := r.judge.Create(creation)
	resolved := outcome
	if resolved.Topic.Partitions == -1 {
		resolved.Topic.Partitions = creation.DefaultPartitions
	}
	if resolved.Topic.ReplicationFactor == -1 {
		resolved.Topic.ReplicationFactor = creation.DefaultReplicationFactor
	}
	verdict := slices.Concat(t.ReadOnly, outcome.Verdict)
	if used != nil {
		verdict = append(verdict, used.verdict(r.judge, t, resolved.Topic.Partitions)...)
	}

	// Kafka says that a topic exists before it runs a policy, and applications that create what is missing rely on it.
	if len(verdict) > 0 {
		existing, failure := r.existingTopics()
		if failure != nil && verdict.Refusal() != nil {
			return outcome, failure
		}
		if _, exists := existing[t.Physical]; exists {
			return outcome, event.Refuse(kerr.TopicAlreadyExists, fmt.Sprintf("Topic '%s' already exists.", t.Logical))
		}
		if refusal := r.exchange.Enforce(verdict, t, kerr.PolicyViolation); refusal != nil {
			return outcome, refusal
		}
	}
	if _, exists := r.existing[t.Physical]; used != nil && !exists {
		used.add(t, resolved.Topic.Partitions)
	}
	c.allowed[t.Logical] = resolved
	return outcome, nil
}

// Record notes and reports what the broker did. The reply is nil if none came.
func (c *Creations) Record(reply *kmsg.CreateTopicsResponse) {
	if c.validateOnly {
		return
	}
	if reply == nil {
		c.review.reserveAll()
		return
	}
	for _, answer := range reply.Topics {
		switch answer.ErrorCode {
		case 0:
			c.recordCreated(answer)
		case kerr.RequestTimedOut.Code:
			c.review.reserve(answer.Topic)
		}
	}
}

// recordCreated notes and reports a new topic, and the values that its plan replaced.
func (c *Creations) recordCreated(answer kmsg.CreateTopicsResponseTopic) {
	r, outcome := c.review, c.allowed[answer.Topic]
	t, _ := r.ns.names(answer.Topic) // the broker has just accepted it
	what := "created"
	if outcome.Plan != "" {
		what += " with plan " + outcome.Plan
	}
	r.reportChange(t, what)
	r.ns.ledger.created(t.Physical, outcome.Topic)
	r.ns.expected.take(t.Physical)
	r.ns.cluster.LearnTopic(t.Physical, answer.TopicID, int(answer.NumPartitions))
	for _, o := range outcome.Overrides {
		d := r.exchange.Decision(event.Override, t)
		d.Policy, d.Rule = o.Policy, "plans"
		d.Message = fmt.Sprintf("plan %s sets %s to %s, not %s", o.Plan, o.Key, o.Value, o.Asked)
		r.ns.observer.Decided(d)
	}
}

// creationOf restates an item of the request for package policy.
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
