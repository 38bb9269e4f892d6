package api

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/policy"
)

// alterConfigs is the legacy API, which replaces all of a topic's configs: a key left out returns to its default.
func alterConfigs(x *exchange, request *kmsg.AlterConfigsRequest) (kmsg.Response, error) {
	c := changesOf(x, request.Resources, func(r kmsg.AlterConfigsRequestResource) (string, bool) {
		return r.ResourceName, r.ResourceType == kmsg.ConfigResourceTypeTopic
	})
	defer c.end()
	keys := map[string][]string{}
	sift(x, "Resources", &request.Resources, func(resource *kmsg.AlterConfigsRequestResource) *refusal {
		switch resource.ResourceType {
		case kmsg.ConfigResourceTypeTopic:
			for _, config := range resource.Configs {
				keys[resource.ResourceName] = append(keys[resource.ResourceName], config.Name)
			}
			return c.judge(resource.ResourceName, func(t *policy.Topic) *refusal {
				return replaceConfigs(t, resource.Configs)
			})
		case kmsg.ConfigResourceTypeGroupConfig:
			for _, config := range resource.Configs {
				if r := x.groupConfigIn(config.Name, config.Value); r != nil {
					return r
				}
			}
		}
		return nil
	})
	sift(x, "Resources", &request.Resources, func(resource *kmsg.AlterConfigsRequestResource) *refusal {
		if resource.ResourceType != kmsg.ConfigResourceTypeBroker {
			return nil
		}
		return c.judgeBroker(resource.ResourceName, func(t *policy.Topic) *refusal { return replaceConfigs(t, resource.Configs) })
	})
	return relayThen(x, request, func(reply *kmsg.AlterConfigsResponse) {
		for _, r := range reply.Resources {
			if r.ErrorCode == 0 && r.ResourceType == kmsg.ConfigResourceTypeTopic && !request.ValidateOnly {
				c.made(r.ResourceName, "configs replaced; now set: "+keyList(keys[r.ResourceName]))
			}
		}
	})
}

func incrementalAlterConfigs(x *exchange, request *kmsg.IncrementalAlterConfigsRequest) (kmsg.Response, error) {
	c := changesOf(x, request.Resources, func(r kmsg.IncrementalAlterConfigsRequestResource) (string, bool) {
		return r.ResourceName, r.ResourceType == kmsg.ConfigResourceTypeTopic
	})
	defer c.end()
	keys := map[string][]string{}
	sift(x, "Resources", &request.Resources, func(resource *kmsg.IncrementalAlterConfigsRequestResource) *refusal {
		switch resource.ResourceType {
		case kmsg.ConfigResourceTypeTopic:
			for _, config := range resource.Configs {
				keys[resource.ResourceName] = append(keys[resource.ResourceName], config.Name)
			}
			return c.judge(resource.ResourceName, func(t *policy.Topic) *refusal {
				return editConfigs(t, resource.Configs, x.tenant.ns.Judge.Enforces(t.Name))
			})
		case kmsg.ConfigResourceTypeGroupConfig:
			for _, config := range resource.Configs {
				if config.Name == deadLetterTopic && config.Op != kmsg.IncrementalAlterConfigOpSet && config.Op != kmsg.IncrementalAlterConfigOpDelete {
					return refuse(kerr.InvalidConfig, config.Name+" is not a list")
				}
				if r := x.groupConfigIn(config.Name, config.Value); r != nil {
					return r
				}
			}
		}
		return nil
	})
	sift(x, "Resources", &request.Resources, func(resource *kmsg.IncrementalAlterConfigsRequestResource) *refusal {
		reachesTopics := func(e configEdit) bool { return cluster.SetsTopicDefault(e.Name) }
		if resource.ResourceType != kmsg.ConfigResourceTypeBroker || !slices.ContainsFunc(resource.Configs, reachesTopics) {
			return nil
		}
		return c.judgeBroker(resource.ResourceName, func(t *policy.Topic) *refusal {
			return editConfigs(t, resource.Configs, x.tenant.ns.Enforced)
		})
	})
	return relayThen(x, request, func(reply *kmsg.IncrementalAlterConfigsResponse) {
		for _, r := range reply.Resources {
			if r.ErrorCode == 0 && r.ResourceType == kmsg.ConfigResourceTypeTopic && !request.ValidateOnly {
				c.made(r.ResourceName, "configs altered: "+keyList(keys[r.ResourceName]))
			}
		}
	})
}

func repeatedKey[Config any](configs []Config, key func(Config) string) *refusal {
	seen := make(map[string]bool, len(configs))
	for _, config := range configs {
		if seen[key(config)] {
			return refuse(kerr.InvalidRequest, "a config key is given more than once")
		}
		seen[key(config)] = true
	}
	return nil
}

// keyList is for the audit trail, which gets no values: a vendor's topic config may hold a secret.
func keyList(keys []string) string {
	if len(keys) == 0 {
		return "none"
	}
	return strings.Join(keys, ", ")
}

func replaceConfigs(t *policy.Topic, configs []kmsg.AlterConfigsRequestResourceConfig) *refusal {
	clear(t.Configs)
	for _, config := range configs {
		if config.Value != nil {
			t.Configs[config.Name] = *config.Value
		}
	}
	return repeatedKey(configs, func(config kmsg.AlterConfigsRequestResourceConfig) string { return config.Name })
}

type configEdit = kmsg.IncrementalAlterConfigsRequestResourceConfig

// cleanupPolicy is the one list among topic configs that has a default. Kafka appends to and subtracts from that
// built-in default, not the broker's; other brokers start from nothing. On a broker its name starts with "log.".
const cleanupPolicy, builtInCleanupPolicy = "cleanup.policy", "delete"

// editConfigs applies a request's operations to t. With pin, an edit of the cleanup policy is turned into setting
// its result, so that the broker stores what was judged.
func editConfigs(t *policy.Topic, configs []configEdit, pin bool) *refusal {
	if r := repeatedKey(configs, func(e configEdit) string { return e.Name }); r != nil {
		return r
	}
	for i := range configs {
		switch config := &configs[i]; {
		case config.Op == kmsg.IncrementalAlterConfigOpDelete:
			delete(t.Configs, config.Name)
		case config.Value == nil:
			return refuse(kerr.InvalidRequest, "only a delete may have a null value")
		case config.Op == kmsg.IncrementalAlterConfigOpSet:
			t.Configs[config.Name] = *config.Value
		case config.Op == kmsg.IncrementalAlterConfigOpAppend || config.Op == kmsg.IncrementalAlterConfigOpSubtract:
			list, set := t.Configs[config.Name]
			isCleanupPolicy := strings.TrimPrefix(config.Name, "log.") == cleanupPolicy
			if !set && isCleanupPolicy {
				list = builtInCleanupPolicy
			}
			list = editList(list, *config.Value, config.Op == kmsg.IncrementalAlterConfigOpAppend)
			t.Configs[config.Name] = list
			if pin && isCleanupPolicy {
				config.Op, config.Value = kmsg.IncrementalAlterConfigOpSet, &list
			}
		default:
			return refuse(kerr.InvalidRequest, "unknown config operation")
		}
	}
	return nil
}

func editList(list, items string, add bool) string {
	skip := map[string]bool{"": true}
	if add {
		list += "," + items
	} else {
		for item := range strings.SplitSeq(items, ",") {
			skip[strings.TrimSpace(item)] = true
		}
	}
	var kept []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); !skip[item] {
			kept, skip[item] = append(kept, item), true
		}
	}
	return strings.Join(kept, ",")
}
