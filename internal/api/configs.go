package api

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/naming"
)

func configAPIs() []row {
	resources := places{"Resources.ResourceName": resourceName}
	entry := places{"Name": byHandler, "Value": byHandler}
	alter := places{"Resources.ResourceName": resourceName}.with(entry, "Resources.Configs")
	return []row{{
		key: kmsg.DescribeConfigs, max: 4, serve: handle(describeConfigs),
		request: places{"Resources.ResourceName": resourceName, "Resources.ConfigNames": harmless},
		reply: places{"Resources.ResourceName": resourceName, "Resources.Configs.Documentation": harmless}.
			with(entry, "Resources.Configs", "Resources.Configs.ConfigSynonyms"),
		note: "Topics and groups, and of a broker what holds no address, path or secret",
	}, {
		key: kmsg.AlterConfigs, max: 2, writes: true, serve: handle(alterConfigs), request: alter, reply: resources,
		note: "Topics and brokers' defaults for them, judged, and groups",
	}, {
		key: kmsg.IncrementalAlterConfigs, max: 1, writes: true, serve: handle(incrementalAlterConfigs),
		request: alter, reply: resources,
		note: "Topics and brokers' defaults for them, judged, and groups",
	}, {
		key: kmsg.ListConfigResources, max: 1, reply: places{"ConfigResources.Name": resourceName},
		note: "Topics and groups",
	}}
}

func describeConfigs(x *exchange, request *kmsg.DescribeConfigsRequest) (kmsg.Response, error) {
	return relayThen(x, request, func(reply *kmsg.DescribeConfigsResponse) {
		if x.ns.whole {
			return
		}
		for i := range reply.Resources {
			resource := &reply.Resources[i]
			resource.Configs = slices.DeleteFunc(resource.Configs, func(c kmsg.DescribeConfigsResponseResourceConfig) bool {
				return !x.configOut(resource.ResourceType, &c)
			})
		}
	})
}

// configOut reports whether a mapped namespace may see a config, and maps a value that names a topic.
func (x *exchange) configOut(kind kmsg.ConfigResourceType, c *kmsg.DescribeConfigsResponseResourceConfig) bool {
	switch {
	case kind == kmsg.ConfigResourceTypeTopic:
		return true
	case kind != kmsg.ConfigResourceTypeGroupConfig:
		return !c.IsSensitive && harmlessBrokerConfig(c.Name)
	case c.Name != deadLetterTopic:
		return harmlessGroupConfig(c.Name)
	}
	values := []*string{c.Value}
	for _, synonym := range c.ConfigSynonyms {
		values = append(values, synonym.Value)
	}
	for _, value := range values {
		if value != nil && *value != "" {
			*value, _ = x.ns.config.Topics.Logical(*value) // empty if an operator set a foreign one
		}
	}
	return true
}

// harmlessBrokerConfig is an allow-list: a broker's other configs hold listeners, paths, class names and secrets.
// Streams, Connect, the topic tool and admin UIs read these.
func harmlessBrokerConfig(name string) bool {
	return slices.Contains([]string{
		"auto.create.topics.enable", "broker.id", "broker.rack", "default.replication.factor", "delete.topic.enable",
		"fetch.max.bytes", "inter.broker.protocol.version", "log.cleanup.policy", "log.preallocate", "message.max.bytes",
		"min.insync.replicas", "node.id", "num.partitions", "socket.request.max.bytes", "transaction.max.timeout.ms",
		"transactional.id.expiration.ms", "unclean.leader.election.enable",
	}, name) || hasAnyPrefix(name,
		"compression.", "log.cleaner.", "log.flush.", "log.index.", "log.local.retention.", "log.message.",
		"log.retention.", "log.roll.", "log.segment.", "offsets.", "transaction.state.log.",
	) || strings.HasPrefix(name, "group.") && (strings.HasSuffix(name, ".ms") || strings.HasSuffix(name, ".size"))
}

// deadLetterTopic makes the broker write a share group's failed records to the topic that it names.
const deadLetterTopic = "errors.deadletterqueue.topic.name"

// harmlessGroupConfig lets through Kafka's families of group configs, but no key that may name a topic.
func harmlessGroupConfig(name string) bool {
	return hasAnyPrefix(name, "consumer.", "share.", "streams.", "errors.") && !strings.Contains(name, "topic")
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// groupConfigIn checks one config that is being set on a group, and maps a value that names a topic.
func (a *admission) groupConfigIn(name string, value *string) *refusal {
	switch {
	case name != deadLetterTopic && (a.ns.whole || harmlessGroupConfig(name)):
		return nil
	case name != deadLetterTopic:
		return refuse(kerr.InvalidConfig, "group config "+name+" cannot be set through the gateway")
	case value == nil || *value == "":
		return nil
	}
	t, r := a.topic(*value)
	if r != nil {
		return r
	}
	if r := a.mayTakeDeadLetters(t); r != nil {
		return r
	}
	*value = t.physical
	return nil
}

// mayTakeDeadLetters judges a topic that the broker is to write to. The broker may create it too, later and as it
// sees fit, so one whose creation a rule would judge must exist.
func (a *admission) mayTakeDeadLetters(t *topic) *refusal {
	judge := a.ns.config.Judge
	if r := a.judged(slices.Concat(t.readOnly, judge.Name(t.judged)), t.namePair, kerr.PolicyViolation); r != nil {
		return r
	}
	onFirstUse := judge.AutoCreate(t.judged)
	if !judge.Governs(t.judged) && !judge.HasQuota() && onFirstUse == nil {
		return nil
	}
	enforced := judge.Enforces(t.judged) || judge.HasQuota() || onFirstUse.Refusal() != nil
	exists, known := a.exists(t)
	if !known && enforced {
		return a.failed
	}
	if !known || exists {
		return nil
	}
	verdict := ownRule(ruleDeadLetters, naming.Topic,
		fmt.Sprintf("topic %q must be created before it is named as a dead-letter topic, so that the rules can judge it", t.logical))
	verdict[0].Audit = !enforced
	return a.judged(verdict, t.namePair, kerr.PolicyViolation)
}
