package topicchange

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/policy"
)

type subtopology = kmsg.StreamsGroupHeartbeatRequestTopologySubtopology

// StreamsTopics judges the changelog and repartition topics that the broker creates for the topology of a member who
// joins a Streams group (KIP-1071).
type StreamsTopics struct {
	review    *Review
	creations *Creations
	topology  []subtopology
	sizes     map[string]int32 // partition counts by logical name; nil until one is needed
	missing   []Topic          // the internal topics that do not exist
}

// StreamsTopics starts on the topology of a StreamsGroupHeartbeat.
func (r *Review) StreamsTopics(topology []subtopology) *StreamsTopics {
	for _, s := range topology {
		for _, name := range s.SourceTopics {
			r.mentions[name]++
		}
	}
	for _, info := range InternalTopics(topology) {
		r.mentions[info.Topic]++
	}
	return &StreamsTopics{review: r, creations: &Creations{review: r, allowed: map[string]policy.Outcome{}}, topology: topology}
}

// InternalTopics returns pointers to a topology's repartition and changelog topics.
func InternalTopics(topology []subtopology) (internal []*kmsg.TopicInfo) {
	for _, s := range topology {
		for _, list := range [][]kmsg.TopicInfo{s.RepartitionSourceTopics, s.StateChangelogTopics} {
			for i := range list {
				internal = append(internal, &list[i])
			}
		}
	}
	return internal
}

// Judge refuses the topology if one of its internal topics breaks a rule, and otherwise gives them their plans.
func (s *StreamsTopics) Judge() *event.Refusal {
	for _, info := range InternalTopics(s.topology) {
		if refusal := s.judgeTopic(info); refusal != nil {
			return refusal
		}
	}
	for logical := range s.creations.allowed {
		existing, failure := s.review.existingTopics()
		t, _ := s.review.ns.names(logical) // judgeTopic has refused an illegal name
		if _, exists := existing[t.Physical]; !exists && failure == nil {
			s.missing = append(s.missing, t)
		}
	}
	return nil
}

func (s *StreamsTopics) judgeTopic(info *kmsg.TopicInfo) *event.Refusal {
	r := s.review
	t, refusal := r.exchange.Topic(info.Topic)
	if refusal != nil {
		return refusal
	}
	// The partitions follow from the topology, and another count would break its joins, so no plan may change them.
	creation := policy.Creation{
		Topic:    policy.Topic{Name: t.Judged, ReplicationFactor: info.ReplicationFactor, Configs: map[string]string{}},
		Assigned: true, Principal: r.principal,
	}
	if info.ReplicationFactor <= 0 {
		creation.ReplicationFactor = -1
		if plan := r.judge.Plan(t.Judged); !plan.Audit {
			creation.ReplicationFactor = plan.Wanted.ReplicationFactor
		}
	}
	for _, config := range info.Configs {
		creation.Configs[config.Key] = config.Value
	}
	if r.judge.Governs(t.Judged) || r.judge.HasQuota() {
		creation.Partitions, refusal = s.partitionsOf(t)
		if refusal != nil && (r.judge.Enforces(t.Judged) || r.judge.HasQuota()) {
			return refusal
		}
	}
	outcome, refusal := s.creations.judgeCreation(t, creation)
	if refusal != nil && refusal.Code != kerr.TopicAlreadyExists.Code {
		return refusal
	}
	// The plan is applied even to a topic that exists, because the broker insists that all members send the same topology.
	if r.judge.Enforces(t.Judged) {
		info.ReplicationFactor, info.Configs = max(outcome.Topic.ReplicationFactor, 0), nil
		for _, key := range slices.Sorted(maps.Keys(outcome.Topic.Configs)) {
			info.Configs = append(info.Configs, kmsg.TopicInfoConfig{Key: key, Value: outcome.Topic.Configs[key]})
		}
	}
	return nil
}

// partitionsOf returns the partitions that an internal topic has or will get. It refuses one whose count is not known
// yet: the broker would create it later, without another request.
func (s *StreamsTopics) partitionsOf(t Topic) (int32, *event.Refusal) {
	r := s.review
	if failure := r.lockForQuota(); failure != nil { // first, so that what exists is read under the lock
		return 0, failure
	}
	existing, failure := r.existingTopics()
	if failure != nil {
		return 0, failure
	}
	if partitions, exists := existing[t.Physical]; exists {
		return partitions, nil
	}
	if s.sizes == nil {
		s.sizes = internalTopicSizes(s.topology, func(logical string) int32 {
			source, _ := r.ns.names(logical) // a bad name is refused when the request is mapped
			return existing[source.Physical]
		})
	}
	if s.sizes[t.Logical] == 0 {
		return 0, event.Refuse(kerr.UnknownTopicOrPartition,
			fmt.Sprintf("topic %q cannot be judged, because its partitions depend on a source topic that does not exist", t.Logical))
	}
	return s.sizes[t.Logical], nil
}

// Record notes the topics that the broker will create after it has answered. The reply is nil if none came.
func (s *StreamsTopics) Record(reply *kmsg.StreamsGroupHeartbeatResponse) {
	if reply != nil && reply.ErrorCode != 0 {
		return
	}
	for logical := range s.creations.allowed {
		s.review.reserve(logical)
	}
	for _, t := range s.missing {
		s.review.expect(t, false)
	}
}
