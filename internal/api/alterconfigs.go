package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/policy"
)

// alterConfigs is the legacy API, which replaces all of a resource's configs: a key left out returns to its default.
func alterConfigs(x *exchange, request *kmsg.AlterConfigsRequest) (kmsg.Response, error) {
	type item = kmsg.AlterConfigsRequestResource
	a := alterationsOf(x, request.Resources, func(r item) configResource { return configResource{r.ResourceType, r.ResourceName} })
	defer a.end()
	a.replacing = true
	a.sift(&request.Resources, func(r *item) []configEdit { return asEdits(r.Configs) })
	return relayThen(x, request, func(reply *kmsg.AlterConfigsResponse) {
		for _, r := range reply.Resources {
			if r.ErrorCode == 0 && !request.ValidateOnly {
				a.accepted(configResource{r.ResourceType, r.ResourceName}, "replaced; now set: ")
			}
		}
	})
}

func incrementalAlterConfigs(x *exchange, request *kmsg.IncrementalAlterConfigsRequest) (kmsg.Response, error) {
	type item = kmsg.IncrementalAlterConfigsRequestResource
	a := alterationsOf(x, request.Resources, func(r item) configResource { return configResource{r.ResourceType, r.ResourceName} })
	defer a.end()
	a.sift(&request.Resources, func(r *item) []configEdit { return r.Configs })
	return relayThen(x, request, func(reply *kmsg.IncrementalAlterConfigsResponse) {
		for _, r := range reply.Resources {
			if r.ErrorCode == 0 && !request.ValidateOnly {
				a.accepted(configResource{r.ResourceType, r.ResourceName}, "altered: ")
			}
		}
	})
}

type configResource struct {
	kind kmsg.ConfigResourceType
	name string
}

// alterations judges the resources of either API's request.
type alterations[Item any] struct {
	*changes
	brokers    *brokerChanges
	resourceOf func(Item) configResource
	replacing  bool                        // the edits start from no configs
	keys       map[configResource][]string // for the audit trail; a broker is in it only if topics may follow
}

func alterationsOf[Item any](x *exchange, items []Item, resourceOf func(Item) configResource) *alterations[Item] {
	c := changesOf(x, items, func(item Item) (string, bool) {
		r := resourceOf(item)
		return r.name, r.kind == kmsg.ConfigResourceTypeTopic
	})
	return &alterations[Item]{changes: c, brokers: c.onBrokers(), resourceOf: resourceOf, keys: map[configResource][]string{}}
}

// sift takes the refused resources out. Brokers come last, because they are judged by what becomes of the topics.
func (a *alterations[Item]) sift(items *[]Item, editsOf func(*Item) []configEdit) {
	sift(a.exchange, "Resources", items, func(item *Item) *refusal {
		switch r := a.resourceOf(*item); r.kind {
		case kmsg.ConfigResourceTypeTopic:
			return a.onTopic(r, editsOf(item))
		case kmsg.ConfigResourceTypeGroupConfig:
			return a.onGroup(editsOf(item))
		}
		return nil
	})
	sift(a.exchange, "Resources", items, func(item *Item) *refusal {
		if r := a.resourceOf(*item); r.kind == kmsg.ConfigResourceTypeBroker {
			return a.onBroker(r, editsOf(item))
		}
		return nil
	})
}

func (a *alterations[Item]) onTopic(r configResource, edits []configEdit) *refusal {
	a.keys[r] = append(a.keys[r], keysOf(edits)...)
	return a.judge(r.name, func(t *policy.Topic) *refusal { return a.apply(t.Configs, edits, a.ns.config.Judge.Enforces(t.Name)) })
}

func (a *alterations[Item]) onGroup(edits []configEdit) *refusal {
	for _, e := range edits {
		if e.Name == deadLetterTopic && e.Op != kmsg.IncrementalAlterConfigOpSet && e.Op != kmsg.IncrementalAlterConfigOpDelete {
			return refuse(kerr.InvalidConfig, e.Name+" is not a list")
		}
		if r := a.groupConfigIn(e.Name, e.Value); r != nil {
			return r
		}
	}
	return nil
}

func (a *alterations[Item]) onBroker(r configResource, edits []configEdit) *refusal {
	defaults := slices.DeleteFunc(keysOf(edits), func(key string) bool { return !cluster.SetsTopicDefault(key) })
	if len(defaults) == 0 && !a.replacing {
		return nil
	}
	a.keys[r] = defaults
	return a.brokers.judge(r.name, func(settings map[string]string) *refusal { return a.apply(settings, edits, false) })
}

func (a *alterations[Item]) apply(settings map[string]string, edits []configEdit, pin bool) *refusal {
	if a.replacing {
		clear(settings)
	}
	return editConfigs(settings, edits, pin)
}

// accepted notes and reports a resource that the broker has altered.
func (a *alterations[Item]) accepted(r configResource, how string) {
	keys, reported := a.keys[r]
	switch {
	case r.kind == kmsg.ConfigResourceTypeTopic:
		a.made(r.name, "configs "+how+keyList(keys))
	case reported:
		a.brokers.made(r.name, how+keyList(keys))
	}
}
