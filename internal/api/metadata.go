package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
)

func metadataAPIs() []row {
	return []row{{
		key: kmsg.Metadata, max: 13, alwaysForwards: true, retryCode: kerr.LeaderNotAvailable.Code, serve: handle(metadata), inPlace: metadataInPlace(),
		needs:   needs{topic: access.Describe},
		request: fieldRoles{"Topics.Topic": topicName, "Topics.TopicID": topicID},
		reply:   fieldRoles{"Brokers.Host": brokerHost, "Topics.Topic": topicName, "Topics.TopicID": besideName},
		note:    "Auto-creation is judged, and gets its plan",
	}, {
		key: kmsg.DescribeTopicPartitions, max: 0, serve: handle(describeTopicPartitions),
		needs:   needs{topic: access.Describe, unchecked: []string{"Cursor"}},
		request: fieldRoles{"Topics.Topic": topicName, "Cursor.Topic": topicName},
		reply:   fieldRoles{"Topics.Topic": topicName, "Topics.TopicID": besideName, "NextCursor.Topic": topicName},
		note:    "Pages over the namespace's topics only",
	}, {
		key: kmsg.DescribeCluster, max: 2, serve: handle(describeCluster),
		reply: fieldRoles{"Brokers.Host": brokerHost},
		note:  "Brokers only, not controllers",
	}, {
		key: kmsg.FindCoordinator, max: 6, retryCode: kerr.CoordinatorNotAvailable.Code, serve: handle(findCoordinator),
		needs:      needs{group: access.Describe, transactionalID: access.Describe},
		request:    fieldRoles{"CoordinatorKey": coordinatorKey, "CoordinatorKeys": coordinatorKey},
		reply:      fieldRoles{"Host": brokerHost, "Coordinators.Key": coordinatorKey, "Coordinators.Host": brokerHost},
		replyLists: map[string]string{"CoordinatorKeys": "Coordinators"},
		note:       "Groups and transactions; share state keys are for brokers",
	}}
}

// metadataCreationFlag is the first version that can tell a broker not to create topics. Older requests go upstream
// as this one.
const metadataCreationFlag = 4

// metadata asks the broker with auto-creation off, and then decides about the topics that are missing.
func metadata(x *exchange, request *kmsg.MetadataRequest) (kmsg.Response, error) {
	mayCreate := request.AllowAutoTopicCreation || x.version < metadataCreationFlag
	if x.version == 0 && len(request.Topics) == 0 {
		request.Topics = nil // in v0, empty means all
	}
	request.Version, request.AllowAutoTopicCreation = max(x.version, metadataCreationFlag), false
	reply, err := x.askMetadata(request)
	if err != nil {
		return nil, err
	}
	if err := x.missingTopics(request, reply, mayCreate); err != nil {
		return nil, err
	}
	hideUnmappedBrokers(reply)
	reply.Version = x.version
	return reply, nil
}

// askMetadata relays a request, and remembers the ids and partition counts of the namespace's topics.
func (x *exchange) askMetadata(request *kmsg.MetadataRequest) (*kmsg.MetadataResponse, error) {
	answer, err := x.relay(request)
	if err != nil {
		return nil, err
	}
	reply := answer.(*kmsg.MetadataResponse)
	for _, t := range reply.Topics {
		if t.ErrorCode == 0 {
			x.learnTopic(t.Topic, t.TopicID, len(t.Partitions))
		}
	}
	return reply, nil
}

// learnTopic remembers the id and the partition count of a topic that a reply shows.
func (x *exchange) learnTopic(logical *string, id [16]byte, partitions int) {
	if logical == nil {
		return
	}
	if physical, err := x.ns.config.Topics.Physical(*logical); err == nil {
		x.ns.cluster.LearnTopic(physical, id, partitions)
		x.review().Seen(physical)
	}
}

// hideUnmappedBrokers keeps the reply consistent where brokers were left out because the listener has no port for them.
func hideUnmappedBrokers(reply *kmsg.MetadataResponse) {
	listed := make(map[int32]bool, len(reply.Brokers))
	for _, b := range reply.Brokers {
		listed[b.NodeID] = true
	}
	if reply.ControllerID >= 0 && !listed[reply.ControllerID] && len(reply.Brokers) > 0 {
		reply.ControllerID = reply.Brokers[0].NodeID // under KRaft any broker forwards to the controller
	}
	for _, t := range reply.Topics {
		for i := range t.Partitions {
			if p := &t.Partitions[i]; p.Leader >= 0 && !listed[p.Leader] {
				p.Leader, p.ErrorCode = -1, kerr.LeaderNotAvailable.Code
			}
		}
	}
}

func describeCluster(x *exchange, request *kmsg.DescribeClusterRequest) (kmsg.Response, error) {
	const brokers = 1
	if request.EndpointType != brokers {
		return x.refuseAll(event.Refuse(kerr.MismatchedEndpointType, "the gateway serves brokers, not controllers"))
	}
	return x.relay(request)
}

// The coordinator types that clients ask for.
const (
	groupCoordinator       = 0
	transactionCoordinator = 1
)

func findCoordinator(x *exchange, request *kmsg.FindCoordinatorRequest) (kmsg.Response, error) {
	x.coordinatorType = request.CoordinatorType
	if x.coordinatorType != groupCoordinator && x.coordinatorType != transactionCoordinator {
		return x.refuseAll(x.reportOutOfScope(event.Refuse(kerr.ClusterAuthorizationFailed, "only group and transaction coordinators are served")))
	}
	return x.relay(request)
}
