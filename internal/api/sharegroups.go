package api

import (
	"cmp"
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
)

// shareGroupAPIs are KIP-932's. A share session is found by group and member, so mapping the group confines it.
func shareGroupAPIs() []row {
	offsets := fieldRoles{"GroupID": groupID, "Topics.Topic": topicName}
	return []row{{
		key: kmsg.ShareGroupHeartbeat, max: 1,
		needs:   needs{group: access.Read, topic: access.Describe, everyTopic: true, unchecked: []string{"Assignment"}},
		request: fieldRoles{"GroupID": groupID, "SubscribedTopicNames": topicName},
		reply:   fieldRoles{"Assignment.TopicPartitions.TopicID": topicID},
	}, {
		key: kmsg.ShareGroupDescribe, max: 1,
		needs:   needs{group: access.Describe, topic: access.Describe, everyTopic: true, unchecked: []string{"Groups.Members.SubscribedTopicNames"}},
		request: fieldRoles{"GroupIDs": groupID},
		reply: fieldRoles{"Groups.GroupID": groupID, "Groups.Assignor": harmless, "Groups.Members.SubscribedTopicNames": topicName}.
			with(nameAndID(), "Groups.Members.Assignment.TopicPartitions"),
		replyLists: map[string]string{"GroupIDs": "Groups"},
	}, {
		key: kmsg.ShareFetch, max: 2, alwaysForwards: true, retryCode: kerr.ShareSessionNotFound.Code, serve: handle(shareFetch),
		needs:   needs{group: access.Read, topic: access.Read, unchecked: []string{"ForgottenTopicsData"}},
		request: fieldRoles{"GroupID": groupID, "Topics.TopicID": topicID, "ForgottenTopicsData.TopicID": topicID},
		reply: fieldRoles{
			"Topics.TopicID": topicID, "Topics.Partitions.AcknowledgeErrorMessage": errorText, "NodeEndpoints.Host": brokerHost,
		},
		note: "The reply is held whole, so `MaxBytes` is lowered to 4 MiB",
	}, {
		key: kmsg.ShareAcknowledge, max: 2, alwaysForwards: true, retryCode: kerr.ShareSessionNotFound.Code,
		needs:   needs{group: access.Read, topic: access.Read},
		request: fieldRoles{"GroupID": groupID, "Topics.TopicID": topicID},
		reply:   fieldRoles{"Topics.TopicID": topicID, "NodeEndpoints.Host": brokerHost},
	}, {
		key: kmsg.DescribeShareGroupOffsets, max: 1,
		needs:   needs{group: access.Describe, topic: access.Describe},
		request: fieldRoles{}.with(offsets, "Groups"),
		reply:   fieldRoles{"Groups.GroupID": groupID}.with(nameAndID(), "Groups.Topics"),
	}, {
		key: kmsg.AlterShareGroupOffsets, max: 0, alwaysForwards: true, serve: handle(alterShareOffsets), request: offsets, reply: fieldRoles{}.with(nameAndID(), "Topics"),
		needs: needs{group: access.Read, topic: access.Read},
	}, {
		key: kmsg.DeleteShareGroupOffsets, max: 0, alwaysForwards: true, serve: handle(deleteShareOffsets), request: offsets, reply: fieldRoles{}.with(nameAndID(), "Topics"),
		needs: needs{group: access.Delete, topic: access.Read},
	}}
}

// shareFetch keeps the client's share session true when items are refused, and applies the fetch rate.
func shareFetch(x *exchange, request *kmsg.ShareFetchRequest) (kmsg.Response, error) {
	turnedAway := x.pacing.takeTurnedAway()
	if x.shareSessionStale && request.ShareSessionEpoch > 0 {
		if r := x.permitName(access.Group, *cmp.Or(request.GroupID, new(""))); r != nil {
			return x.refuseAll(r)
		}
		reply := request.ResponseKind().(*kmsg.ShareFetchResponse)
		reply.ErrorCode = kerr.ShareSessionNotFound.Code
		return reply, nil
	}
	l := x.row.layouts[x.version]()
	if r := x.mapRequest(l.request, reflect.ValueOf(request).Elem()); r != nil {
		return x.refuseAll(r)
	}
	x.shareSessionStale = len(x.refused) > 0
	request.MaxBytes = min(request.MaxBytes, x.ns.fetchLimit(heldFetchBytes))
	if turnedAway { // it may carry acknowledgements, so it goes on, but for one batch
		request.MinBytes, request.MaxBytes = min(request.MinBytes, 1), min(request.MaxBytes, 1)
	}

	x.tracking.fetching(request.ShareSessionEpoch, false)
	for _, t := range request.Topics {
		x.noteFetching("", t.TopicID, request.ShareSessionEpoch)
	}
	answer, err := x.forward(l, request)
	if err != nil {
		return nil, err
	}
	reply := answer.(*kmsg.ShareFetchResponse)
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			x.noteFetched("", t.TopicID, len(p.Records))
		}
	}
	reply.ThrottleMillis = max(reply.ThrottleMillis, x.pacing.takeHeldReply().throttleMillis)
	return reply, nil
}
