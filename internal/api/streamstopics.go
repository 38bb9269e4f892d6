package api

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/policy"
)

type subtopology = kmsg.StreamsGroupHeartbeatRequestTopologySubtopology

// streamsGroupHeartbeat judges the changelog and repartition topics that a joining member's topology has the broker
// create (KIP-1071).
func streamsGroupHeartbeat(x *exchange, request *kmsg.StreamsGroupHeartbeatRequest) (kmsg.Response, error) {
	if request.Topology == nil {
		return x.relay(request)
	}
	var names []string
	for _, s := range request.Topology.Subtopologies {
		names = append(names, s.SourceTopics...)
	}
	internal := internalTopics(request.Topology.Subtopologies)
	for _, info := range internal {
		names = append(names, info.Topic)
	}
	c := streamsTopics{creations: creationsOf(x, names, func(name string) string { return name }), topology: request.Topology.Subtopologies}
	defer c.end()
	for _, info := range internal {
		if r := c.admit(info); r != nil {
			return x.refuseAll(r)
		}
	}
	missing := c.missing()
	x.call = joinAsStored(x.call)
	reply, err := x.relay(request)
	if joined, ok := reply.(*kmsg.StreamsGroupHeartbeatResponse); !ok || joined.ErrorCode == 0 {
		for logical := range c.admitted { // not the request's names, which are physical by now
			c.reserve(logical) // the broker creates them after it has answered
		}
		for _, logical := range missing {
			x.await(logical, false)
		}
	}
	return reply, err
}

func internalTopics(topology []subtopology) (internal []*kmsg.TopicInfo) {
	for _, s := range topology {
		for _, list := range [][]kmsg.TopicInfo{s.RepartitionSourceTopics, s.StateChangelogTopics} {
			for i := range list {
				internal = append(internal, &list[i])
			}
		}
	}
	return internal
}

type streamsTopics struct {
	*creations
	topology []subtopology
	sizes    map[string]int32
}

func (c *streamsTopics) admit(info *kmsg.TopicInfo) *refusal {
	t, r := c.topic(info.Topic)
	if r != nil {
		return r
	}
	judge := c.ns.config.Judge
	// The partitions follow from the topology, and another count would break its joins, so no plan may change them.
	creation := policy.Creation{
		Topic:    policy.Topic{Name: t.judged, ReplicationFactor: info.ReplicationFactor, Configs: map[string]string{}},
		Assigned: true, Principal: c.Client.Principal,
	}
	if info.ReplicationFactor <= 0 {
		creation.ReplicationFactor = -1
		if plan := judge.Plan(t.judged); !plan.Audit {
			creation.ReplicationFactor = plan.Wanted.ReplicationFactor
		}
	}
	for _, config := range info.Configs {
		creation.Configs[config.Key] = config.Value
	}
	if judge.Governs(t.judged) || judge.HasQuota() {
		if creation.Partitions, r = c.partitionsOf(t); r != nil && (judge.Enforces(t.judged) || judge.HasQuota()) {
			return r
		}
	}
	outcome, r := c.judge(t, creation)
	if r != nil && r.code != kerr.TopicAlreadyExists.Code {
		return r
	}
	// Whether the topic exists or not, for the broker insists that all members send the same topology.
	if judge.Enforces(t.judged) {
		info.ReplicationFactor, info.Configs = max(outcome.Topic.ReplicationFactor, 0), nil
		for _, key := range slices.Sorted(maps.Keys(outcome.Topic.Configs)) {
			info.Configs = append(info.Configs, kmsg.TopicInfoConfig{Key: key, Value: outcome.Topic.Configs[key]})
		}
	}
	return nil
}

// missing returns the admitted topics that do not exist, or none if that cannot be told.
func (c *streamsTopics) missing() (names []string) {
	for logical := range c.admitted {
		if t, err := c.ns.topic(logical); err == nil && c.readExisting() {
			if _, exists := c.existing[t.physical]; !exists {
				names = append(names, logical)
			}
		}
	}
	return names
}

// partitionsOf refuses a topic whose size is open: the broker would create it later, without another request.
func (c *streamsTopics) partitionsOf(t *topic) (int32, *refusal) {
	if c.ns.config.Judge.HasQuota() && !c.readUsage() || !c.readExisting() {
		return 0, c.failed
	}
	if partitions, exists := c.existing[t.physical]; exists {
		return partitions, nil
	}
	if c.sizes == nil {
		c.sizes = internalTopicSizes(c.topology, func(logical string) int32 {
			physical, _ := c.ns.config.Topics.Physical(logical) // a bad name is refused when the request is mapped
			return c.existing[physical]
		})
	}
	if c.sizes[t.logical] == 0 {
		return 0, refuse(kerr.UnknownTopicOrPartition,
			fmt.Sprintf("topic %q cannot be judged, because its partitions depend on a source topic that does not exist", t.logical))
	}
	return c.sizes[t.logical], nil
}
