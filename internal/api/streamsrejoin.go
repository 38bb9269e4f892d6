package api

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/topicchange"
)

type subtopology = kmsg.StreamsGroupHeartbeatRequestTopologySubtopology

// retryWithStoredSettings wraps the call of a joining Streams member. A broker keeps the first topology that a group sent and
// refuses any other, and that one holds the values of the plan as it was then. So that a changed plan does not lock the application
// out, a refused member asks once more with the stored settings of the internal topics. This evades no rule: the
// broker goes by the stored topology either way. All names here are physical.
func retryWithStoredSettings(call func(kmsg.Request) (kmsg.Response, error)) func(kmsg.Request) (kmsg.Response, error) {
	return func(request kmsg.Request) (kmsg.Response, error) {
		reply, err := call(request)
		if answer, ok := reply.(*kmsg.StreamsGroupHeartbeatResponse); !ok || answer.ErrorCode != kerr.InvalidRequest.Code {
			return reply, err
		}
		join := request.(*kmsg.StreamsGroupHeartbeatRequest)
		described, err := call(&kmsg.StreamsGroupDescribeRequest{Groups: []string{join.Group}})
		if err != nil {
			return nil, err
		}
		groups := described.(*kmsg.StreamsGroupDescribeResponse).Groups
		if len(groups) != 1 || groups[0].Topology == nil || !adoptSettings(join.Topology.Subtopologies, groups[0].Topology) {
			return reply, nil
		}
		return call(join)
	}
}

// adoptSettings gives internal topics their stored replication factor and configs, and reports whether any differed.
func adoptSettings(topology []subtopology, stored *kmsg.StreamsGroupDescribeResponseGroupTopology) (changed bool) {
	settings := map[string]kmsg.TopicInfo{}
	for _, s := range stored.Subtopologies {
		for _, t := range slices.Concat(s.RepartitionSourceTopics, s.StateChangelogTopics) {
			// The broker compares the lists in order, and describes them in none. Java and the gateway send them sorted.
			slices.SortFunc(t.Configs, func(a, b kmsg.TopicInfoConfig) int { return cmp.Compare(a.Key, b.Key) })
			settings[t.Topic] = t
		}
	}
	same := func(a, b kmsg.TopicInfoConfig) bool { return a.Key == b.Key && a.Value == b.Value }
	for _, t := range topicchange.InternalTopics(topology) {
		kept, ok := settings[t.Topic]
		if ok && (kept.ReplicationFactor != t.ReplicationFactor || !slices.EqualFunc(kept.Configs, t.Configs, same)) {
			t.ReplicationFactor, t.Configs, changed = kept.ReplicationFactor, kept.Configs, true
		}
	}
	return changed
}
