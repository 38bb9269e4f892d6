package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// BrokerConfigs is one broker's settings that give topics their defaults, grouped by where they are set. PerBroker
// takes precedence over ClusterWide, and that over the static ones.
type BrokerConfigs struct {
	PerBroker   map[string]string // dynamic, on this broker
	ClusterWide map[string]string // dynamic, on all brokers
	static      map[string]string // in its file, or built in
}

// TopicDefaults returns the defaults that result for the broker's topics, by topic key.
func (l BrokerConfigs) TopicDefaults() map[string]string {
	settings := maps.Clone(l.static)
	maps.Copy(settings, l.ClusterWide)
	maps.Copy(settings, l.PerBroker)
	return topicDefaults(settings)
}

// SetsTopicDefault reports whether a broker setting gives some topic config its default.
func SetsTopicDefault(key string) bool { return defaultSetters()[key] }

var defaultSetters = sync.OnceValue(func() map[string]bool {
	keys := map[string]bool{}
	for _, s := range synonyms() {
		keys[s.broker] = true
	}
	return keys
})

// BrokerConfigs reads the settings of every live broker. The keys are node ids in decimal, as in an alter request's resource
// name.
func (c *Cluster) BrokerConfigs(ctx context.Context) (map[string]BrokerConfigs, error) {
	all, err := c.describeBrokers(ctx)
	if err != nil {
		return nil, c.LookupFailed(fmt.Errorf("describing the brokers' configs: %w", err))
	}
	return all, nil
}

func (c *Cluster) describeBrokers(ctx context.Context) (map[string]BrokerConfigs, error) {
	metadata, err := c.router.metadata(ctx, metadataTopics(nil))
	if err != nil {
		return nil, err
	}
	req := kmsg.NewPtrDescribeConfigsRequest() // franz-go sends each broker its part
	req.IncludeSynonyms = true
	for _, broker := range metadata.Brokers {
		req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(broker.NodeID)),
		})
	}
	resp, err := req.RequestWith(ctx, c.client)
	if err != nil {
		return nil, err
	}
	all := map[string]BrokerConfigs{}
	for _, r := range resp.Resources {
		if err := kerr.ErrorForCode(r.ErrorCode); err != nil {
			return nil, err
		}
		all[r.ResourceName] = groupBySource(r.Configs)
	}
	if len(all) == 0 || len(all) != len(metadata.Brokers) {
		return nil, errMissingFromReply
	}
	return all, nil
}

// groupBySource groups a broker's described configs by their source.
func groupBySource(configs []kmsg.DescribeConfigsResponseResourceConfig) BrokerConfigs {
	configs = slices.DeleteFunc(configs, func(c kmsg.DescribeConfigsResponseResourceConfig) bool { return !SetsTopicDefault(c.Name) })
	from := func(source kmsg.ConfigSource) map[string]string {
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
	static := from(kmsg.ConfigSourceDefaultConfig)
	maps.Copy(static, from(kmsg.ConfigSourceStaticBrokerConfig))
	return BrokerConfigs{PerBroker: from(kmsg.ConfigSourceDynamicBrokerConfig), ClusterWide: from(kmsg.ConfigSourceDynamicDefaultBrokerConfig), static: static}
}

// AwaitBrokerConfigs waits for a config change that the controller has accepted to reach the brokers: until behind is false
// for each of them, or ctx ends. It then drops the cached Defaults.
func (c *Cluster) AwaitBrokerConfigs(ctx context.Context, behind func(node string, l BrokerConfigs) bool) {
	defer c.defaults.invalidate()
	for {
		all, err := c.describeBrokers(ctx)
		maps.DeleteFunc(all, func(node string, l BrokerConfigs) bool { return !behind(node, l) })
		if err == nil && len(all) == 0 {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryPause):
		}
	}
}
