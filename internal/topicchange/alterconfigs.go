package topicchange

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/policy"
)

// Resource is an item of IncrementalAlterConfigs, or one of AlterConfigs restated as such.
type Resource = kmsg.IncrementalAlterConfigsRequestResource

// Alterations judges the topics and brokers of an AlterConfigs or IncrementalAlterConfigs request.
type Alterations struct {
	topics  updates
	brokers *brokerUpdates
	replace bool
	// keys are the config keys that the request names, for the audit trail. A broker is in it only if the request may
	// change its defaults for topics.
	keys map[resourceID][]string
}

type resourceID struct {
	kind kmsg.ConfigResourceType
	name string
}

// Alterations begins the judging of an AlterConfigs or IncrementalAlterConfigs request.
// Replace is for AlterConfigs, where a key that is left out returns to
// its default.
func (r *Review) Alterations(resources []Resource, replace bool) *Alterations {
	for _, resource := range resources {
		if resource.ResourceType == kmsg.ConfigResourceTypeTopic {
			r.mentions[resource.ResourceName]++
		}
	}
	topics := newUpdates(r)
	return &Alterations{topics: topics, brokers: newBrokerUpdates(topics), replace: replace, keys: map[resourceID][]string{}}
}

// JudgeTopic refuses a change to a topic's configs that breaks a rule. It may edit the resource.
func (a *Alterations) JudgeTopic(resource *Resource) *event.Refusal {
	refusal := a.topics.judge(resource.ResourceName, func(t *policy.Topic) *event.Refusal {
		if malformed := editReplicationFactor(t, resource.Configs); malformed != nil {
			return malformed
		}
		before := maps.Clone(t.Configs)
		if malformed := a.apply(t.Configs, resource.Configs, a.topics.review.judge.Enforces(t.Name)); malformed != nil {
			return malformed
		}
		a.keepPlanValues(resource, before, t)
		return nil
	})
	id := resourceID{resource.ResourceType, resource.ResourceName}
	a.keys[id] = append(a.keys[id], keysOf(resource.Configs)...)
	return refusal
}

// keepPlanValues undoes the removal of a plan's values, both in the request and in the state that it would leave. Tools
// that manage a whole config remove what they did not set. No key is added that the topic lacked, since giving an older
// topic its plan's retention could delete records.
func (a *Alterations) keepPlanValues(resource *Resource, before map[string]string, after *policy.Topic) {
	for _, key := range slices.Sorted(maps.Keys(before)) {
		value := before[key]
		if _, stays := after.Configs[key]; stays || !a.topics.review.judge.KeepsConfig(after.Name, key, value) {
			continue
		}
		after.Configs[key] = value
		resource.Configs = slices.DeleteFunc(resource.Configs, func(edit configEdit) bool { return edit.Name == key })
		if a.replace {
			resource.Configs = append(resource.Configs, configEdit{Name: key, Op: kmsg.IncrementalAlterConfigOpSet, Value: &value})
		}
	}
}

// JudgeBroker refuses a change to a broker's configs that would make a topic break a rule. The request's topics must
// have been judged first, since it is judged by what becomes of them.
func (a *Alterations) JudgeBroker(resource *Resource) *event.Refusal {
	defaults := slices.DeleteFunc(keysOf(resource.Configs), func(key string) bool { return !cluster.SetsTopicDefault(key) })
	if len(defaults) == 0 && !a.replace {
		return nil
	}
	a.keys[resourceID{resource.ResourceType, resource.ResourceName}] = defaults
	return a.brokers.judge(resource.ResourceName, func(settings map[string]string) *event.Refusal {
		return a.apply(settings, resource.Configs, false)
	})
}

// apply does to settings what the broker would do with the edits.
func (a *Alterations) apply(settings map[string]string, edits []configEdit, resolveLists bool) *event.Refusal {
	if a.replace {
		clear(settings)
	}
	return editConfigs(settings, edits, resolveLists)
}

// Record runs once the broker has altered a resource. Later requests are judged by its new configs, and the change goes
// to the audit trail.
func (a *Alterations) Record(kind kmsg.ConfigResourceType, name string) {
	keys, affectsTopics := a.keys[resourceID{kind, name}]
	what := "altered: " + keyList(keys)
	if a.replace {
		what = "replaced; now set: " + keyList(keys)
	}
	switch {
	case len(keys) == 0 && !a.replace: // nothing was left to do, as when an operator deletes a plan's keys every few minutes
	case kind == kmsg.ConfigResourceTypeTopic:
		a.topics.record(name, "configs "+what)
	case affectsTopics:
		a.brokers.record(name, what)
	}
}
