package cluster

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Layer is the settings that one broker resource of an alter request stands for: a broker's own dynamic ones, or
// those that all brokers share.
type Layer struct {
	Set     map[string]string
	beneath map[string]string // what holds where Set has nothing
}

// SetsTopicDefault reports whether a broker setting gives some topic config its default.
func SetsTopicDefault(key string) bool {
	return slices.ContainsFunc(synonyms(), func(s synonym) bool { return s.broker == key })
}

// ReadLayer reads the layer of a resource, which is a node id, or empty for all brokers. The shared layer is read as
// a broker with no settings of its own would have it.
func ReadLayer(ctx context.Context, client *kgo.Client, resource string) (Layer, error) {
	// From the lowest in precedence to the highest.
	sources := []kmsg.ConfigSource{
		kmsg.ConfigSourceDefaultConfig, kmsg.ConfigSourceStaticBrokerConfig, kmsg.ConfigSourceDynamicDefaultBrokerConfig,
	}
	var brokers []kmsg.MetadataResponseBroker
	if resource == "" {
		metadata, err := readMetadata(ctx, client, []string{})
		if err != nil {
			return Layer{}, err
		}
		brokers = metadata.Brokers
	} else {
		node, err := strconv.ParseInt(resource, 10, 32)
		if err != nil {
			return Layer{}, err
		}
		brokers = []kmsg.MetadataResponseBroker{{NodeID: int32(node)}}
		sources = append(sources, kmsg.ConfigSourceDynamicBrokerConfig)
	}
	configs, err := describeBroker(ctx, client, brokers, true)
	if err != nil {
		return Layer{}, err
	}
	layer := Layer{Set: map[string]string{}, beneath: map[string]string{}}
	for _, source := range sources {
		maps.Copy(layer.beneath, layer.Set)
		layer.Set = settingsFrom(source, configs)
	}
	return layer, nil
}

func settingsFrom(source kmsg.ConfigSource, configs []kmsg.DescribeConfigsResponseResourceConfig) map[string]string {
	settings := map[string]string{}
	for _, c := range configs {
		if c.Source == source && c.Value != nil {
			settings[c.Name] = *c.Value
		}
		for _, s := range c.ConfigSynonyms {
			if s.Source == source && s.Value != nil {
				settings[s.Name] = *s.Value
			}
		}
	}
	return settings
}

// TopicDefaults is what topics would follow, by topic key, if the layer held set.
func (l Layer) TopicDefaults(set map[string]string) map[string]string {
	settings := maps.Clone(l.beneath)
	maps.Copy(settings, set)
	return topicDefaults(settings)
}
