package api

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// streamsGroupAPIs are KIP-1071's. A topology refers to its topics by their place in its lists, so none can be left
// out. UserEndpoint is the application's own address.
func streamsGroupAPIs() []row {
	subtopology := func() places {
		internalTopic := places{"Topic": topicName, "Configs.Key": harmless, "Configs.Value": harmless}
		return places{"SourceTopics": topicName, "RepartitionSinkTopics": topicName}.
			with(internalTopic, "StateChangelogTopics", "RepartitionSourceTopics")
	}
	member := places{"UserEndpoint.Host": harmless, "ClientTags.Key": harmless, "ClientTags.Value": harmless}
	description := places{}.with(
		places{"Name": harmless, "SourceTopics": topicName, "SinkTopic": topicName, "Stores": harmless, "Successors": harmless},
		"Subtopologies.Nodes", "GlobalStores.Source", "GlobalStores.Processor")

	heartbeat := places{"Group": groupID, "Topology.Subtopologies.SourceTopicRegex": topicRegex}.
		with(subtopology(), "Topology.Subtopologies")
	maps.Copy(heartbeat, member)
	return []row{{
		key: kmsg.StreamsGroupHeartbeat, max: 1, indivisible: true,
		retry: kerr.CoordinatorLoadInProgress.Code, serve: handle(streamsGroupHeartbeat),
		request: heartbeat,
		reply: places{"Status.StatusDetail": errorText, "PartitionsByUserEndpoint.UserEndpoint.Host": harmless}.
			with(places{"Topic": topicName}, "PartitionsByUserEndpoint.ActivePartitions", "PartitionsByUserEndpoint.StandbyPartitions"),
		note: "The topics that it has the broker create are judged",
	}, {
		key: kmsg.StreamsGroupDescribe, max: 1,
		request: places{"Groups": groupID},
		reply: places{"Groups.Group": groupID}.with(subtopology(), "Groups.Topology.Subtopologies").
			with(member, "Groups.Members").with(description, "Groups.TopologyDescription"),
	}, {
		key: kmsg.StreamsGroupTopologyDescriptionUpdate, max: 0, indivisible: true,
		request: places{"Group": groupID}.with(description, "TopologyDescription"),
	}}
}
