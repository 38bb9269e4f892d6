package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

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
				return replaceConfigs(t.Configs, resource.Configs)
			})
		case kmsg.ConfigResourceTypeGroupConfig:
			for _, config := range resource.Configs {
				if r := c.groupConfigIn(config.Name, config.Value); r != nil {
					return r
				}
			}
		}
		return nil
	})
	brokers, defaults := c.onBrokers(), map[string][]string{}
	sift(x, "Resources", &request.Resources, func(resource *kmsg.AlterConfigsRequestResource) *refusal {
		if resource.ResourceType != kmsg.ConfigResourceTypeBroker {
			return nil
		}
		defaults[resource.ResourceName] = topicDefaultsAmong(resource.Configs, replacedKey)
		return brokers.judge(resource.ResourceName, func(settings map[string]string) *refusal { return replaceConfigs(settings, resource.Configs) })
	})
	return relayThen(x, request, func(reply *kmsg.AlterConfigsResponse) {
		for _, r := range reply.Resources {
			switch {
			case r.ErrorCode != 0 || request.ValidateOnly:
			case r.ResourceType == kmsg.ConfigResourceTypeTopic:
				c.made(r.ResourceName, "configs replaced; now set: "+keyList(keys[r.ResourceName]))
			case r.ResourceType == kmsg.ConfigResourceTypeBroker:
				brokers.made(r.ResourceName, "replaced; now set: "+keyList(defaults[r.ResourceName]))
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
				return editConfigs(t.Configs, resource.Configs, x.tenant.ns.Judge.Enforces(t.Name))
			})
		case kmsg.ConfigResourceTypeGroupConfig:
			for _, config := range resource.Configs {
				if config.Name == deadLetterTopic && config.Op != kmsg.IncrementalAlterConfigOpSet && config.Op != kmsg.IncrementalAlterConfigOpDelete {
					return refuse(kerr.InvalidConfig, config.Name+" is not a list")
				}
				if r := c.groupConfigIn(config.Name, config.Value); r != nil {
					return r
				}
			}
		}
		return nil
	})
	brokers, defaults := c.onBrokers(), map[string][]string{}
	sift(x, "Resources", &request.Resources, func(resource *kmsg.IncrementalAlterConfigsRequestResource) *refusal {
		if resource.ResourceType != kmsg.ConfigResourceTypeBroker {
			return nil
		}
		if defaults[resource.ResourceName] = topicDefaultsAmong(resource.Configs, editedKey); defaults[resource.ResourceName] == nil {
			return nil
		}
		return brokers.judge(resource.ResourceName, func(settings map[string]string) *refusal { return editConfigs(settings, resource.Configs, false) })
	})
	return relayThen(x, request, func(reply *kmsg.IncrementalAlterConfigsResponse) {
		for _, r := range reply.Resources {
			switch {
			case r.ErrorCode != 0 || request.ValidateOnly:
			case r.ResourceType == kmsg.ConfigResourceTypeTopic:
				c.made(r.ResourceName, "configs altered: "+keyList(keys[r.ResourceName]))
			case r.ResourceType == kmsg.ConfigResourceTypeBroker && defaults[r.ResourceName] != nil:
				brokers.made(r.ResourceName, "altered: "+keyList(defaults[r.ResourceName]))
			}
		}
	})
}
