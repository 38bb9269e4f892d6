package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/topicchange"
)

// alterConfigs serves the legacy API, which replaces all of a resource's configs: a key left out returns to its default.
func alterConfigs(x *exchange, request *kmsg.AlterConfigsRequest) (kmsg.Response, error) {
	alterations := judgeResources(x, &request.Resources, true, asIncremental, storeAsLegacy)
	return relayThen(x, request, func(reply *kmsg.AlterConfigsResponse) {
		for _, r := range reply.Resources {
			if r.ErrorCode == 0 && !request.ValidateOnly {
				alterations.Record(r.ResourceType, r.ResourceName)
			}
		}
	})
}

func incrementalAlterConfigs(x *exchange, request *kmsg.IncrementalAlterConfigsRequest) (kmsg.Response, error) {
	alterations := judgeResources(x, &request.Resources, false,
		func(r *topicchange.Resource) *topicchange.Resource { return r }, func(_, _ *topicchange.Resource) {})
	return relayThen(x, request, func(reply *kmsg.IncrementalAlterConfigsResponse) {
		for _, r := range reply.Resources {
			if r.ErrorCode == 0 && !request.ValidateOnly {
				alterations.Record(r.ResourceType, r.ResourceName)
			}
		}
	})
}

// asIncremental restates an item of the legacy API as one of the newer. The two share their values.
func asIncremental(legacy *kmsg.AlterConfigsRequestResource) *topicchange.Resource {
	resource := &topicchange.Resource{ResourceType: legacy.ResourceType, ResourceName: legacy.ResourceName}
	for _, config := range legacy.Configs {
		op := kmsg.IncrementalAlterConfigOpSet
		if config.Value == nil {
			op = kmsg.IncrementalAlterConfigOpDelete
		}
		resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: config.Name, Op: op, Value: config.Value})
	}
	return resource
}

// storeAsLegacy is the reverse of asIncremental, for a resource that judging may have edited.
func storeAsLegacy(legacy *kmsg.AlterConfigsRequestResource, resource *topicchange.Resource) {
	legacy.Configs = legacy.Configs[:0]
	for _, config := range resource.Configs {
		legacy.Configs = append(legacy.Configs, kmsg.AlterConfigsRequestResourceConfig{Name: config.Name, Value: config.Value})
	}
}

// judgeResources removes the refused resources from a request of either API, and stores the edits to the others.
func judgeResources[Item any](x *exchange, items *[]Item, replace bool,
	restate func(*Item) *topicchange.Resource, store func(*Item, *topicchange.Resource),
) *topicchange.Alterations {
	all := make([]topicchange.Resource, len(*items))
	for i := range *items {
		all[i] = *restate(&(*items)[i])
	}
	alterations := x.review().Alterations(all, replace)
	removeRefused(x, "Resources", items, func(item *Item) *event.Refusal { return x.permitResource(restate(item)) })
	judgeEach := func(kind kmsg.ConfigResourceType, judge func(*topicchange.Resource) *event.Refusal) {
		removeRefused(x, "Resources", items, func(item *Item) *event.Refusal {
			resource := restate(item)
			if resource.ResourceType != kind {
				return nil
			}
			refusal := judge(resource)
			store(item, resource)
			return refusal
		})
	}
	judgeEach(kmsg.ConfigResourceTypeTopic, alterations.JudgeTopic)
	judgeEach(kmsg.ConfigResourceTypeGroupConfig, x.judgeGroupConfigs)
	if x.ns.seesCluster { // for other namespaces the engine refuses brokers
		judgeEach(kmsg.ConfigResourceTypeBroker, alterations.JudgeBroker)
	}
	return alterations
}

// permitResource checks permission for a resource before any rule judges it.
func (x *exchange) permitResource(resource *topicchange.Resource) *event.Refusal {
	switch {
	case resource.ResourceType == kmsg.ConfigResourceTypeTopic:
		return x.permitName(access.Topic, resource.ResourceName)
	case resource.ResourceType == kmsg.ConfigResourceTypeGroupConfig:
		return x.permitName(access.Group, resource.ResourceName)
	case x.ns.seesCluster:
		return x.permitAdministration()
	}
	return nil // the engine refuses it
}

// judgeGroupConfigs checks the configs that are being set on a group, and maps a value that names a topic.
func (x *exchange) judgeGroupConfigs(group *topicchange.Resource) *event.Refusal {
	for _, edit := range group.Configs {
		if edit.Name != deadLetterTopic {
			if !x.ns.seesCluster && !harmlessGroupConfig(edit.Name) {
				return event.Refuse(kerr.InvalidConfig, "group config "+edit.Name+" cannot be set through the gateway")
			}
			continue
		}
		if edit.Op != kmsg.IncrementalAlterConfigOpSet && edit.Op != kmsg.IncrementalAlterConfigOpDelete {
			return event.Refuse(kerr.InvalidConfig, edit.Name+" is not a list")
		}
		if edit.Value == nil || *edit.Value == "" {
			continue
		}
		if refusal := x.permitDeadLetterTopic(*edit.Value); refusal != nil {
			return refusal
		}
		t, refusal := x.anyTopic(*edit.Value)
		if refusal == nil {
			refusal = x.review().JudgeDeadLetterTopic(t.forReview())
		}
		if refusal != nil {
			return refusal
		}
		*edit.Value = t.physical
	}
	return nil
}

// permitDeadLetterTopic asks for what the broker will do to the topic in the client's name, with no check of its own.
func (x *exchange) permitDeadLetterTopic(logical string) *event.Refusal {
	if r := x.permit(attempt{access.Write, access.Topic, logical}); r != nil {
		return r
	}
	return x.permitMissing([]string{logical})
}
