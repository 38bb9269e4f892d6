package api

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// shareGroupAPIs are KIP-932's. A share session is found by group and member, so mapping the group confines it.
func shareGroupAPIs() []row {
	offsets := fieldRoles{"GroupID": groupID, "Topics.Topic": topicName}
	return []row{{
		key: kmsg.ShareGroupHeartbeat, max: 1,
		request: fieldRoles{"GroupID": groupID, "SubscribedTopicNames": topicName},
		reply:   fieldRoles{"Assignment.TopicPartitions.TopicID": topicID},
	}, {
		key: kmsg.ShareGroupDescribe, max: 1,
		request: fieldRoles{"GroupIDs": groupID},
		reply: fieldRoles{"Groups.GroupID": groupID, "Groups.Assignor": harmless, "Groups.Members.SubscribedTopicNames": topicName}.
			with(nameAndID(), "Groups.Members.Assignment.TopicPartitions"),
		replyLists: map[string]string{"GroupIDs": "Groups"},
	}, {
		key: kmsg.ShareFetch, max: 2, alwaysForwards: true, retryCode: kerr.ShareSessionNotFound.Code, serve: handle(shareFetch),
		request: fieldRoles{"GroupID": groupID, "Topics.TopicID": topicID, "ForgottenTopicsData.TopicID": topicID},
		reply: fieldRoles{
			"Topics.TopicID": topicID, "Topics.Partitions.AcknowledgeErrorMessage": errorText, "NodeEndpoints.Host": brokerHost,
		},
		note: "The reply is held whole, so `MaxBytes` is lowered to 4 MiB",
	}, {
		key: kmsg.ShareAcknowledge, max: 2, alwaysForwards: true, retryCode: kerr.ShareSessionNotFound.Code,
		request: fieldRoles{"GroupID": groupID, "Topics.TopicID": topicID},
		reply:   fieldRoles{"Topics.TopicID": topicID, "NodeEndpoints.Host": brokerHost},
	}, {
		key: kmsg.DescribeShareGroupOffsets, max: 1,
		request: fieldRoles{}.with(offsets, "Groups"),
		reply:   fieldRoles{"Groups.GroupID": groupID}.with(nameAndID(), "Groups.Topics"),
	}, {
		key: kmsg.AlterShareGroupOffsets, max: 0, request: offsets, reply: fieldRoles{}.with(nameAndID(), "Topics"),
	}, {
		key: kmsg.DeleteShareGroupOffsets, max: 0, request: offsets, reply: fieldRoles{}.with(nameAndID(), "Topics"),
	}}
}

// shareFetch keeps the client's share session true when items are refused, and applies the fetch rate.
func shareFetch(x *exchange, request *kmsg.ShareFetchRequest) (kmsg.Response, error) {
	turnedAway := x.pacing.takeTurnedAway()
	// The client takes an item that was left out to be in its session, and will not send it again until it has a
	// new one.
	if x.shareItemRefused && request.ShareSessionEpoch > 0 {
		x.shareItemRefused = false
		reply := request.ResponseKind().(*kmsg.ShareFetchResponse)
		reply.ErrorCode = kerr.ShareSessionNotFound.Code
		return reply, nil
	}
	l := x.row.layouts[x.version]()
	if r := x.mapRequest(l.request, reflect.ValueOf(request).Elem()); r != nil {
		return x.refuseAll(r)
	}
	x.shareItemRefused = len(x.refused) > 0
	request.MaxBytes = min(request.MaxBytes, x.ns.fetchLimit(heldFetchBytes))
	if turnedAway { // it may carry acknowledgements, so it goes on, but for one batch
		request.MinBytes, request.MaxBytes = min(request.MinBytes, 1), min(request.MaxBytes, 1)
	}

	answer, err := x.forward(l, request)
	if err != nil {
		return nil, err
	}
	reply, bytes := answer.(*kmsg.ShareFetchResponse), 0
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			bytes += len(p.Records)
		}
	}
	millis, _ := x.countFetched(x.ns, x.pacing.reserved, bytes, false) // the broker has locked these records for the client
	reply.ThrottleMillis = max(reply.ThrottleMillis, millis)
	return reply, nil
}
