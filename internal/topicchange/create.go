package topicchange

import (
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
	auto         bool                      // the request stands for an auto-creation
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
	if refusal == nil && (c.auto || r.judge.Enforces(t.Judged) || r.judge.HasQuota()) {
		applyOutcome(item, outcome.Topic)
	}
	return refusal
}

// judgeCreation applies the plan, the rules and the quotas to a new topic, and returns what to ask the broker for. It
// returns that even if the refusal is TOPIC_ALREADY_EXISTS.
func (c *Creations) judgeCreation(t Topic, creation policy.Creation) (policy.Outcome, *event.Refusal) {
	r := c.review
	if failure := r.lockForQuota(); failure != nil {
		return policy.Outcome{}, failure
	}
	defaults, refusal := c.defaultsFor(t, creation)
	if refusal != nil {
		return policy.Outcome{}, refusal
	}
	creation.DefaultPartitions, creation.DefaultReplicationFactor = defaults.counts.Partitions, defaults.counts.ReplicationFactor
	creation.Defaults, creation.ZeroIsUnlimited = defaults.configs, defaults.zeroIsUnlimited
	outcome := r.judge.Create(creation)
	outcome.Topic = withCounts(outcome.Topic, defaults.spelledOut)
	result := outcome
	result.Topic = withCounts(outcome.Topic, defaults.counts)
	if refusal := c.enforce(t, slices.Concat(t.ReadOnly, outcome.Verdict), result.Topic.Partitions); refusal != nil {
		return outcome, refusal
	}
	c.allowed[t.Logical] = result
	return outcome, nil
}

// enforce holds a new topic to the rules' verdict and then to the quotas, unless it exists already. Kafka too says that
// a topic exists before it runs a policy, and applications that create what is missing rely on it.
func (c *Creations) enforce(t Topic, verdict policy.Verdict, partitions int32) *event.Refusal {
	r := c.review
	if verdict == nil && !r.judge.HasQuota() {
		return nil
	}
	// Such a request is not left to the broker even if the topic exists, because it could be deleted meanwhile.
	mustNotPass := verdict.Refusal() != nil || r.judge.HasQuota()
	existing, failure := r.existingTopics()
	_, exists := existing[t.Physical]
	switch {
	case failure != nil && mustNotPass:
		return failure
	case exists && mustNotPass:
		return event.Refuse(kerr.TopicAlreadyExists, fmt.Sprintf("Topic '%s' already exists.", t.Logical))
	case exists:
		return nil
	}
	if refusal := r.exchange.Enforce(verdict, t, kerr.PolicyViolation); refusal != nil || !r.judge.HasQuota() {
		return refusal
	}
	if c.auto {
		if refusal := r.enforceRecentUsage(t, partitions); refusal != nil {
			return refusal
		}
	}
	return r.enforceQuota(t, partitions)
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
		case kerr.TopicAlreadyExists.Code:
		default:
			if _, forwarded := c.allowed[answer.Topic]; c.auto && forwarded {
				c.review.ReportFailedAutoCreation(answer.Topic, answer.ErrorCode, answer.ErrorMessage)
			}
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
	r.note(t, &note{kind: noteCreated, after: outcome.Topic})
	r.ns.expected.take(t.Physical)
	r.ns.cluster.ForgetPartitions(t.Physical)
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
		return config.Value != nil // a null value is the broker's to refuse
	})
	for _, name := range slices.Sorted(maps.Keys(t.Configs)) {
		item.Configs = append(item.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: kmsg.StringPtr(t.Configs[name])})
	}
}
