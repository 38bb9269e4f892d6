package api

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// shareGroupAPIs are KIP-932's. A share session is found by group and member, so mapping the group confines it.
func shareGroupAPIs() []row {
	offsets := places{"GroupID": groupID, "Topics.Topic": topicName}
	return []row{{
		key: kmsg.ShareGroupHeartbeat, max: 1,
		request: places{"GroupID": groupID, "SubscribedTopicNames": topicName},
		reply:   places{"Assignment.TopicPartitions.TopicID": topicID},
	}, {
		key: kmsg.ShareGroupDescribe, max: 1,
		request: places{"GroupIDs": groupID},
		reply: places{"Groups.GroupID": groupID, "Groups.Assignor": harmless, "Groups.Members.SubscribedTopicNames": topicName}.
			with(nameAndID(), "Groups.Members.Assignment.TopicPartitions"),
		answers: map[string]string{"GroupIDs": "Groups"},
	}, {
		key: kmsg.ShareFetch, max: 2, alwaysAsks: true, retry: kerr.ShareSessionNotFound.Code, serve: handle(shareFetch),
		request: places{"GroupID": groupID, "Topics.TopicID": topicID, "ForgottenTopicsData.TopicID": topicID},
		reply: places{
			"Topics.TopicID": topicID, "Topics.Partitions.AcknowledgeErrorMessage": errorText, "NodeEndpoints.Host": brokerHost,
		},
		note: "The reply is held whole, so `MaxBytes` is lowered to 4 MiB",
	}, {
		key: kmsg.ShareAcknowledge, max: 2, alwaysAsks: true, retry: kerr.ShareSessionNotFound.Code,
		request: places{"GroupID": groupID, "Topics.TopicID": topicID},
		reply:   places{"Topics.TopicID": topicID, "NodeEndpoints.Host": brokerHost},
	}, {
		key: kmsg.DescribeShareGroupOffsets, max: 1,
		request: places{}.with(offsets, "Groups"),
		reply:   places{"Groups.GroupID": groupID}.with(nameAndID(), "Groups.Topics"),
	}, {
		key: kmsg.AlterShareGroupOffsets, max: 0, request: offsets, reply: places{}.with(nameAndID(), "Topics"),
	}, {
		key: kmsg.DeleteShareGroupOffsets, max: 0, request: offsets, reply: places{}.with(nameAndID(), "Topics"),
	}}
}

func shareFetch(x *exchange, request *kmsg.ShareFetchRequest) (kmsg.Response, error) {
	// The client takes an item that was left out to be in its session, and will not send it again until it has a
	// new one.
	if x.shareSkipped && request.ShareSessionEpoch > 0 {
		x.shareSkipped = false
		reply := request.ResponseKind().(*kmsg.ShareFetchResponse)
		reply.ErrorCode = kerr.ShareSessionNotFound.Code
		return reply, nil
	}
	l := x.row.layouts[x.version]()
	if r := x.mapRequest(l.request, reflect.ValueOf(request).Elem()); r != nil {
		return x.refuseAll(r)
	}
	x.shareSkipped = len(x.refused) > 0
	request.MaxBytes = min(request.MaxBytes, x.ns.fetchLimit(heldFetchBytes))

	answer, err := x.ask(l, request)
	if err != nil {
		return nil, err
	}
	reply, bytes := answer.(*kmsg.ShareFetchResponse), 0
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			bytes += len(p.Records)
		}
	}
	reply.ThrottleMillis = max(reply.ThrottleMillis, x.throttle(x.ns, kmsg.Fetch, bytes))
	return reply, nil
}
