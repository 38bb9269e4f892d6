package api

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
)

func configAPIs() []row {
	resources := fieldRoles{"Resources.ResourceName": resourceName}
	entry := fieldRoles{"Name": byHandler, "Value": byHandler}
	alter := fieldRoles{"Resources.ResourceName": resourceName}.with(entry, "Resources.Configs")
	return []row{{
		key: kmsg.DescribeConfigs, max: 4, serve: handle(describeConfigs),
		needs:   needs{topic: access.DescribeConfigs, group: access.DescribeConfigs},
		request: fieldRoles{"Resources.ResourceName": resourceName, "Resources.ConfigNames": harmless},
		reply: fieldRoles{"Resources.ResourceName": resourceName, "Resources.Configs.Documentation": harmless}.
			with(entry, "Resources.Configs", "Resources.Configs.ConfigSynonyms"),
		note: "A broker's addresses, paths and secrets are left out",
	}, {
		key: kmsg.AlterConfigs, max: 2, writes: true, serve: handle(alterConfigs), request: alter, reply: resources,
		needs: needs{topic: access.AlterConfigs, group: access.AlterConfigs},
		note:  "Changes to topics, and to a broker's defaults for them, are judged",
	}, {
		key: kmsg.IncrementalAlterConfigs, max: 1, writes: true, serve: handle(incrementalAlterConfigs),
		needs:   needs{topic: access.AlterConfigs, group: access.AlterConfigs},
		request: alter, reply: resources,
		note: "Changes to topics, and to a broker's defaults for them, are judged",
	}, {
		key: kmsg.ListConfigResources, max: 1, reply: fieldRoles{"ConfigResources.Name": resourceName},
		needs: needs{cluster: access.DescribeConfigs, topic: nothing, group: nothing},
		note:  "Only topics and groups",
	}}
}

// describeConfigs shows plans as their policies ask, and removes the configs that a mapped namespace may not see.
func describeConfigs(x *exchange, request *kmsg.DescribeConfigsRequest) (kmsg.Response, error) {
	return relayThen(x, request, func(reply *kmsg.DescribeConfigsResponse) {
		for i := range reply.Resources {
			resource := &reply.Resources[i]
			if resource.ResourceType == kmsg.ConfigResourceTypeTopic {
				x.describePlanAsDefaults(resource, request.Version)
			}
			if x.ns.seesCluster {
				continue
			}
			resource.Configs = slices.DeleteFunc(resource.Configs, func(c kmsg.DescribeConfigsResponseResourceConfig) bool {
				return !x.mapDescribedConfig(resource.ResourceType, &c)
			})
		}
	})
}

// mapDescribedConfig reports whether a mapped namespace may see a config, and maps a value that names a topic.
func (x *exchange) mapDescribedConfig(kind kmsg.ConfigResourceType, c *kmsg.DescribeConfigsResponseResourceConfig) bool {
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
