package api

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// createTopics judges each topic as it would come out, and gives it its plan. Auto-creation goes through here too.
func createTopics(x *exchange, request *kmsg.CreateTopicsRequest) (kmsg.Response, error) {
	c := creations{exchange: x, names: slices.Clone(request.Topics), admitted: map[string]policy.Outcome{}}
	sift(x, "Topics", &request.Topics, c.admit)
	return relayThen(x, request, func(reply *kmsg.CreateTopicsResponse) {
		for _, t := range reply.Topics {
			if t.ErrorCode == 0 && !request.ValidateOnly {
				x.learn(&t.Topic, t.TopicID, int(t.NumPartitions))
				c.created(t.Topic)
			}
		}
	})
}

// creations judges the topics of one request. Each look-up is made once, and only if some topic needs it.
type creations struct {
	*exchange
	names    []kmsg.CreateTopicsRequestTopic
	admitted map[string]policy.Outcome

	defaults *cluster.Defaults
	existing map[string]int
	failed   *refusal
}

func (c *creations) admit(item *kmsg.CreateTopicsRequestTopic) *refusal {
	t, r := c.topic(item.Topic)
	if r != nil {
		return r
	}
	creation := creationOf(item, t.judged, c.Client.Principal)
	if c.tenant.ns.Judge.NeedsState(t.judged) {
		if !c.readDefaults() {
			return c.failed
		}
		creation.DefaultPartitions, creation.DefaultReplicationFactor = c.defaults.Partitions, c.defaults.ReplicationFactor
		creation.Defaults = c.defaults.Configs
	}
	outcome := c.tenant.ns.Judge.Create(creation)

	// Kafka says that a topic exists before it runs a policy, and applications that create what is missing rely on it.
	if verdict := slices.Concat(t.readOnly, outcome.Verdict); len(verdict) > 0 {
		if !c.readExisting() && verdict.Refusal() != nil {
			return c.failed
		}
		if _, exists := c.existing[t.physical]; exists {
			return refuse(kerr.TopicAlreadyExists, fmt.Sprintf("Topic '%s' already exists.", t.logical))
		}
		if r := c.judged(verdict, t.namePair, kerr.PolicyViolation); r != nil {
			return r
		}
	}
	applyOutcome(item, outcome.Topic)
	c.admitted[t.logical] = outcome
	return nil
}

func (c *creations) readDefaults() bool {
	if c.defaults == nil && c.failed == nil {
		c.failed = c.lookup(func(ctx context.Context) error {
			defaults, err := c.tenant.cluster.Defaults(ctx)
			if err == nil {
				c.defaults = &defaults
			}
			return err
		})
	}
	return c.defaults != nil
}

func (c *creations) readExisting() bool {
	if c.existing == nil && c.failed == nil {
		var physical []string
		for _, item := range c.names {
			if name, err := c.tenant.ns.Topics.Physical(item.Topic); err == nil {
				physical = append(physical, name)
			}
		}
		c.failed = c.lookup(func(ctx context.Context) (err error) {
			c.existing, err = c.tenant.cluster.Existing(ctx, physical)
			return err
		})
	}
	return c.existing != nil
}

// created reports a new topic, and what its plan replaced.
func (c *creations) created(logical string) {
	outcome := c.admitted[logical]
	what := "created"
	if outcome.Plan != "" {
		what += " with plan " + outcome.Plan
	}
	c.changedTopic(logical, what)
	physical, _ := c.tenant.ns.Topics.Physical(logical) // the broker has just accepted it
	for _, o := range outcome.Overrides {
		d := c.decision(c.row.key, event.Override, naming.Topic, namePair{logical, physical})
		d.Policy, d.Rule = o.Policy, "plans"
		d.Message = fmt.Sprintf("plan %s sets %s to %s, not %s", o.Plan, o.Key, o.Value, o.Asked)
		c.tenant.observer.Decided(d)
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
