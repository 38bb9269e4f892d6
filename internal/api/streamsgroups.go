package api

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/topicchange"
	"github.com/topicwarden/topicwarden/naming"
)

// streamsGroupAPIs are KIP-1071's. A topology refers to its topics by their place in its lists, so none can be left
// out. UserEndpoint is the application's own address.
func streamsGroupAPIs() []row {
	subtopology := func() fieldRoles {
		internalTopic := fieldRoles{"Topic": topicName, "Configs.Key": harmless, "Configs.Value": harmless}
		return fieldRoles{"SourceTopics": topicName, "RepartitionSinkTopics": topicName}.
			with(internalTopic, "StateChangelogTopics", "RepartitionSourceTopics")
	}
	member := fieldRoles{"UserEndpoint.Host": harmless, "ClientTags.Key": harmless, "ClientTags.Value": harmless}
	description := fieldRoles{}.with(
		fieldRoles{"Name": harmless, "SourceTopics": topicName, "SinkTopic": topicName, "Stores": harmless, "Successors": harmless},
		"Subtopologies.Nodes", "GlobalStores.Source", "GlobalStores.Processor")

	heartbeat := fieldRoles{"Group": groupID, "Topology.Subtopologies.SourceTopicRegex": topicRegex}.
		with(subtopology(), "Topology.Subtopologies")
	maps.Copy(heartbeat, member)
	return []row{{
		key: kmsg.StreamsGroupHeartbeat, max: 1, allOrNothing: true,
		retryCode: kerr.CoordinatorLoadInProgress.Code, serve: handle(streamsGroupHeartbeat),
		needs:   needs{group: access.Read, topic: access.Describe},
		request: heartbeat,
		reply: fieldRoles{"Status.StatusDetail": errorText, "PartitionsByUserEndpoint.UserEndpoint.Host": harmless}.
			with(fieldRoles{"Topic": topicName}, "PartitionsByUserEndpoint.ActivePartitions", "PartitionsByUserEndpoint.StandbyPartitions"),
		note: "The topics that it has the broker create are judged",
	}, {
		key: kmsg.StreamsGroupDescribe, max: 1,
		needs:   needs{group: access.Describe, topic: access.Describe, everyTopic: true},
		request: fieldRoles{"Groups": groupID},
		reply: fieldRoles{"Groups.Group": groupID}.with(subtopology(), "Groups.Topology.Subtopologies").
			with(member, "Groups.Members").with(description, "Groups.TopologyDescription"),
	}, {
		key: kmsg.StreamsGroupTopologyDescriptionUpdate, max: 0, allOrNothing: true,
		needs:   needs{group: access.Read, topic: nothing},
		request: fieldRoles{"Group": groupID}.with(description, "TopologyDescription"),
	}}
}

// streamsGroupHeartbeat judges the internal topics that a joining member's topology has the broker create.
func streamsGroupHeartbeat(x *exchange, request *kmsg.StreamsGroupHeartbeatRequest) (kmsg.Response, error) {
	if request.Topology == nil {
		return x.relay(request)
	}
	if refusal := x.permitTopology(request); refusal != nil {
		return x.refuseAll(refusal)
	}
	for _, info := range topicchange.InternalTopics(request.Topology.Subtopologies) {
		if t, err := x.ns.topic(info.Topic); err == nil && t.fence != snapshot.FenceNone { // the broker might create it
			return x.refuseAll(x.enforceFence(naming.Topic, t.namePair, x.row.fenceCode()))
		}
	}
	topics := x.review().StreamsTopics(request.Topology.Subtopologies)
	if refusal := topics.Judge(); refusal != nil {
		return x.refuseAll(refusal)
	}
	x.call = retryWithStoredSettings(x.call)
	reply, err := x.relay(request)
	joined, _ := reply.(*kmsg.StreamsGroupHeartbeatResponse) // nil if none came
	topics.Record(joined)
	return reply, err
}

// permitTopology checks permission before any rule judges the internal topics. The broker would create them with the
// rights of the upstream login, so the member needs Create on those that are missing.
func (x *exchange) permitTopology(request *kmsg.StreamsGroupHeartbeatRequest) *event.Refusal {
	if r := x.permitName(access.Group, request.Group); r != nil {
		return r
	}
	var internal []string
	for _, info := range topicchange.InternalTopics(request.Topology.Subtopologies) {
		if r := x.permitName(access.Topic, info.Topic); r != nil {
			return r
		}
		internal = append(internal, info.Topic)
	}
	return x.permitMissing(internal)
}
