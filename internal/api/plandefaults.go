package api

import "github.com/twmb/franz-go/pkg/kmsg"

// This file serves plans.describe: as_default. Tools that manage a topic's whole config take every value that is set on
// the topic and missing from their own files for drift, but leave defaults alone.

// describePlanAsDefaults gives a default source to those of a topic's own configs that have their plan's value.
func (x *exchange) describePlanAsDefaults(topic *kmsg.DescribeConfigsResponseResource, version int16) {
	for i := range topic.Configs {
		c := &topic.Configs[i]
		mayBeSet := c.Source == kmsg.ConfigSourceDynamicTopicConfig || version == 0 // which has IsDefault and no Source
		if !mayBeSet || !x.isPlanDefault(topic.ResourceName, c.Name, c.Value) {
			continue
		}
		c.Source, c.IsDefault = kmsg.ConfigSourceDefaultConfig, true
		if len(c.ConfigSynonyms) > 0 { // the broker's own values would not apply if the key were deleted
			c.ConfigSynonyms = []kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{{Name: c.Name, Value: c.Value, Source: c.Source}}
		}
	}
}

// describeNewPlanAsDefaults is describePlanAsDefaults for the configs that CreateTopics answers with.
func (x *exchange) describeNewPlanAsDefaults(topic *kmsg.CreateTopicsResponseTopic) {
	for i, c := range topic.Configs {
		if kmsg.ConfigSource(c.Source) == kmsg.ConfigSourceDynamicTopicConfig && x.isPlanDefault(topic.Topic, c.Name, c.Value) {
			topic.Configs[i].Source = int8(kmsg.ConfigSourceDefaultConfig)
		}
	}
}

func (x *exchange) isPlanDefault(logical, key string, value *string) bool {
	return value != nil && x.ns.config.Judge.DescribesAsDefault(x.ns.config.Topics.Judged(logical), key, *value)
}
