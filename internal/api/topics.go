package api

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
)

func topicAPIs() []row {
	topics := fieldRoles{"Topics.Topic": topicName}
	return []row{{
		key: kmsg.CreateTopics, max: 7, writes: true, serve: handle(createTopics),
		needs:   needs{topic: access.Create, orCluster: access.Create},
		request: fieldRoles{"Topics.Topic": topicName}.with(topicConfig(), "Topics.Configs"),
		reply:   fieldRoles{"Topics.Topic": topicName, "Topics.TopicID": besideName}.with(topicConfig(), "Topics.Configs"),
		note:    "Judged, and given its plan",
	}, {
		key: kmsg.DeleteTopics, max: 6, writes: true, serve: handle(deleteTopics),
		needs:      needs{topic: access.Delete, orCluster: access.Delete},
		request:    fieldRoles{"TopicNames": topicName, "Topics.Topic": topicName, "Topics.TopicID": topicID},
		reply:      fieldRoles{"Topics.Topic": topicName, "Topics.TopicID": besideName},
		replyLists: map[string]string{"TopicNames": "Topics"},
		note:       "Judged",
	}, {
		key: kmsg.DeleteRecords, max: 2, writes: true, serve: handle(deleteRecords), request: topics, reply: topics,
		needs: needs{topic: access.Delete},
		note:  "Judged",
	}, {
		key: kmsg.CreatePartitions, max: 3, writes: true, serve: handle(createPartitions), request: topics, reply: topics,
		needs: needs{topic: access.Alter},
		note:  "Judged",
	}, {
		key: kmsg.ListOffsets, max: 11, serve: handle(listOffsets), request: topics, reply: topics,
		needs: needs{topic: access.Describe},
	}, {
		key: kmsg.OffsetForLeaderEpoch, max: 4, request: topics, reply: topics,
		needs: needs{topic: access.Describe, orCluster: access.ClusterAction},
	}, {
		key: kmsg.DescribeProducers, max: 0, request: topics, reply: topics,
		needs: needs{topic: access.Read},
	}, {
		key: kmsg.ListPartitionReassignments, max: 0, request: topics, reply: topics,
		needs: needs{cluster: access.Describe, topic: nothing},
	}, {
		key: kmsg.DescribeLogDirs, max: 5, serve: handle(describeLogDirs),
		needs:   needs{cluster: access.Describe, topic: nothing},
		request: topics, reply: fieldRoles{"Dirs.Dir": byHandler, "Dirs.Topics.Topic": topicName},
		note: "Without paths and disk sizes",
	}}
}

// topicConfig is a topic's config entry. None of Kafka's names another topic.
func topicConfig() fieldRoles { return fieldRoles{"Name": harmless, "Value": harmless} }

func createTopics(x *exchange, request *kmsg.CreateTopicsRequest) (kmsg.Response, error) {
	reply, err := judgeAndRelay(x, request, &request.Topics, x.review().Creations(request))
	if created, answered := reply.(*kmsg.CreateTopicsResponse); answered {
		for i := range created.Topics {
			t := &created.Topics[i]
			x.describeNewPlanAsDefaults(t)
			if t.ErrorCode == 0 && x.rights.Enforced() && !x.may(attempt{access.DescribeConfigs, access.Topic, t.Topic}) {
				t.ConfigErrorCode, t.Configs, t.NumPartitions, t.ReplicationFactor = kerr.TopicAuthorizationFailed.Code, nil, -1, -1
			}
		}
	}
	return reply, err
}

func createPartitions(x *exchange, request *kmsg.CreatePartitionsRequest) (kmsg.Response, error) {
	return judgeAndRelay(x, request, &request.Topics, x.review().Growths(request))
}

func deleteTopics(x *exchange, request *kmsg.DeleteTopicsRequest) (kmsg.Response, error) {
	ids := make([][16]byte, len(request.Topics))
	for i, t := range request.Topics {
		ids[i] = t.TopicID
	}
	x.lookUpUnknownIDs(ids)
	x.expectDeletions(request)
	removeRefused(x, "TopicNames", &request.TopicNames, func(name *string) *event.Refusal { return x.judgeDeletionByName(x.topic(*name)) })
	removeRefused(x, "Topics", &request.Topics, func(t *kmsg.DeleteTopicsRequestTopic) *event.Refusal {
		if t.TopicID != [16]byte{} {
			refusal := x.judgeDeletion(x.topicByID(t.TopicID))
			if refusal != nil && refusal.Code == kerr.UnknownTopicOrPartition.Code { // it is gone, though its id is remembered
				return event.Refuse(kerr.UnknownTopicID, "")
			}
			if known := x.ns.topicByID(t.TopicID); refusal != nil && known != nil && x.rights.Enforced() && x.may(attempt{access.Describe, access.Topic, known.logical}) {
				t.Topic = new(known.logical) // Kafka names the topic to those who may describe it
			}
			if refusal != nil || t.Topic == nil || *t.Topic == "" {
				return refusal
			}
		}
		if t.Topic == nil {
			return event.Refuse(kerr.InvalidRequest, "neither a topic name nor an id was given")
		}
		return x.judgeDeletionByName(x.topic(*t.Topic))
	})
	if failure := x.review().BeforeDeleteTopics(); failure != nil {
		return x.refuseAll(failure)
	}
	return relayThen(x, request, x.review().RecordDeletedTopics)
}

// judgeDeletionByName is judgeDeletion for a whole topic. By name, though not by id, Kafka asks for Describe as well,
// which a Deny can take away.
func (x *exchange) judgeDeletionByName(t *topic, refusal *event.Refusal) *event.Refusal {
	if refusal == nil && x.hasNeeded(access.Topic, t.logical) && !x.may(onCluster(access.Delete)) { // audit mode reports one denial
		refusal = x.permit(attempt{access.Describe, access.Topic, t.logical})
	}
	return x.judgeDeletion(t, refusal)
}

// expectDeletions tells the review of every topic that a request names, by name or by id.
func (x *exchange) expectDeletions(request *kmsg.DeleteTopicsRequest) {
	for _, name := range request.TopicNames {
		x.review().ExpectDeletion(name)
	}
	for _, t := range request.Topics {
		if t.Topic != nil {
			x.review().ExpectDeletion(*t.Topic)
		}
		if known := x.ns.topicByID(t.TopicID); known != nil {
			x.review().ExpectDeletion(known.logical)
		}
	}
}

func deleteRecords(x *exchange, request *kmsg.DeleteRecordsRequest) (kmsg.Response, error) {
	for _, t := range request.Topics {
		x.review().ExpectDeletion(t.Topic)
	}
	removeRefused(x, "Topics", &request.Topics, func(t *kmsg.DeleteRecordsRequestTopic) *event.Refusal {
		return x.judgeDeletion(x.topic(t.Topic))
	})
	return relayThen(x, request, x.review().RecordDeletedRecords)
}

// judgeDeletion takes both results of finding a topic, and passes a refusal on.
func (x *exchange) judgeDeletion(t *topic, notFound *event.Refusal) *event.Refusal {
	if notFound != nil {
		return notFound
	}
	return x.review().JudgeDeletion(t.forReview())
}

// listOffsets keeps a client from posing as a replica.
func listOffsets(x *exchange, request *kmsg.ListOffsetsRequest) (kmsg.Response, error) {
	if request.ReplicaID != debuggingConsumer {
		request.ReplicaID = -1 // for a replica the broker ignores the isolation level
	}
	return x.relay(request)
}

// describeLogDirs hides the brokers' paths and disk sizes from a mapped namespace.
func describeLogDirs(x *exchange, request *kmsg.DescribeLogDirsRequest) (kmsg.Response, error) {
	return relayThen(x, request, func(reply *kmsg.DescribeLogDirsResponse) {
		if x.ns.seesCluster {
			return
		}
		for i := range reply.Dirs {
			dir := &reply.Dirs[i]
			dir.Dir, dir.TotalBytes, dir.UsableBytes = fmt.Sprintf("/log-dir-%d", i), -1, -1
		}
	})
}
