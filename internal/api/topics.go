package api

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func topicAPIs() []row {
	topics := places{"Topics.Topic": topicName}
	return []row{{
		key: kmsg.CreateTopics, max: 7, writes: true, serve: handle(createTopics),
		request: places{"Topics.Topic": topicName}.with(topicConfig(), "Topics.Configs"),
		reply:   places{"Topics.Topic": topicName, "Topics.TopicID": besideName}.with(topicConfig(), "Topics.Configs"),
		note:    "Judged, and given its plan",
	}, {
		key: kmsg.DeleteTopics, max: 6, writes: true, serve: handle(deleteTopics),
		request: places{"TopicNames": topicName, "Topics.Topic": topicName, "Topics.TopicID": topicID},
		reply:   places{"Topics.Topic": topicName, "Topics.TopicID": besideName},
		answers: map[string]string{"TopicNames": "Topics"},
		note:    "Judged",
	}, {
		key: kmsg.DeleteRecords, max: 2, writes: true, serve: handle(deleteRecords), request: topics, reply: topics,
		note: "Judged",
	}, {
		key: kmsg.CreatePartitions, max: 3, writes: true, serve: handle(createPartitions), request: topics, reply: topics,
		note: "Judged",
	}, {
		key: kmsg.ListOffsets, max: 11, serve: handle(listOffsets), request: topics, reply: topics,
	}, {
		key: kmsg.OffsetForLeaderEpoch, max: 4, request: topics, reply: topics,
	}, {
		key: kmsg.DescribeProducers, max: 0, request: topics, reply: topics,
	}, {
		key: kmsg.ListPartitionReassignments, max: 0, request: topics, reply: topics,
	}, {
		key: kmsg.DescribeLogDirs, max: 5, serve: handle(describeLogDirs),
		request: topics, reply: places{"Dirs.Dir": byHandler, "Dirs.Topics.Topic": topicName},
		note: "Without paths and disk sizes",
	}}
}

// topicConfig is a topic's config entry. None of Kafka's names another topic.
func topicConfig() places { return places{"Name": harmless, "Value": harmless} }

func deleteTopics(x *exchange, request *kmsg.DeleteTopicsRequest) (kmsg.Response, error) {
	ids := make([][16]byte, len(request.Topics))
	for i, t := range request.Topics {
		ids[i] = t.TopicID
	}
	x.resolve(ids)
	sift(x, "TopicNames", &request.TopicNames, func(name *string) *refusal { return x.mayDelete(x.topic(*name)) })
	sift(x, "Topics", &request.Topics, func(t *kmsg.DeleteTopicsRequestTopic) *refusal {
		if t.TopicID != [16]byte{} {
			if r := x.mayDelete(x.topicByID(t.TopicID)); r != nil || t.Topic == nil || *t.Topic == "" {
				return r
			}
		}
		if t.Topic == nil {
			return refuse(kerr.InvalidRequest, "neither a topic name nor an id was given")
		}
		return x.mayDelete(x.topic(*t.Topic))
	})
	// A deletion that was noted after a later creation of the same name would free that one's share of the quota.
	turn := admission{exchange: x}
	defer turn.end()
	if x.ns.config.Judge.HasQuota() && !turn.takeTurn() {
		return x.refuseAll(turn.failed)
	}
	return relayThen(x, request, func(reply *kmsg.DeleteTopicsResponse) {
		for _, t := range reply.Topics {
			if t.ErrorCode == 0 && t.Topic != nil {
				physical, _ := x.ns.config.Topics.Physical(*t.Topic) // the broker has just accepted it
				x.ns.ledger.Deleted(physical)
				x.changedTopic(*t.Topic, "deleted")
			}
		}
	})
}

func deleteRecords(x *exchange, request *kmsg.DeleteRecordsRequest) (kmsg.Response, error) {
	sift(x, "Topics", &request.Topics, func(t *kmsg.DeleteRecordsRequestTopic) *refusal {
		return x.mayDelete(x.topic(t.Topic))
	})
	return relayThen(x, request, func(reply *kmsg.DeleteRecordsResponse) {
		for _, t := range reply.Topics {
			for _, p := range t.Partitions {
				if p.ErrorCode == 0 {
					x.changedTopic(t.Topic, fmt.Sprintf("partition %d now starts at offset %d", p.Partition, p.LowWatermark))
				}
			}
		}
	})
}

// mayDelete takes the result of finding a topic.
func (x *exchange) mayDelete(t *topic, r *refusal) *refusal {
	if r != nil {
		return r
	}
	return x.judged(x.ns.config.Judge.Delete(t.judged), t.namePair, kerr.PolicyViolation)
}

func listOffsets(x *exchange, request *kmsg.ListOffsetsRequest) (kmsg.Response, error) {
	if request.ReplicaID != debuggingConsumer {
		request.ReplicaID = -1 // for a replica the broker ignores the isolation level
	}
	return x.relay(request)
}

func describeLogDirs(x *exchange, request *kmsg.DescribeLogDirsRequest) (kmsg.Response, error) {
	return relayThen(x, request, func(reply *kmsg.DescribeLogDirsResponse) {
		if x.ns.whole {
			return
		}
		for i := range reply.Dirs {
			dir := &reply.Dirs[i]
			dir.Dir, dir.TotalBytes, dir.UsableBytes = fmt.Sprintf("/log-dir-%d", i), -1, -1
		}
	})
}
