package api

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
)

// consumerGroupAPIs are KIP-848's. In a heartbeat null means "unchanged" and empty means "none", and mapping keeps
// the two apart.
func consumerGroupAPIs() []row {
	return []row{{
		key: kmsg.ConsumerGroupHeartbeat, max: 1, retryCode: kerr.CoordinatorLoadInProgress.Code, serve: handle(consumerGroupHeartbeat),
		needs: needs{group: access.Read, topic: access.Describe, everyTopic: true, unchecked: []string{"Topics", "Assignment"}},
		request: fieldRoles{
			"Group": groupID, "SubscribedTopicNames": topicName, "SubscribedTopicRegex": topicRegex,
			"ServerAssignor": harmless, "Topics.TopicID": topicID,
		},
		reply: fieldRoles{"Assignment.Topics.TopicID": topicID},
		inPlace: &inPlace{
			request: fieldChecks{"MemberEpoch": (*Editor).assignmentIsCurrent},
			reply:   fieldChecks{"Assignment.Topics": func(*Editor, fieldValue) bool { return false }},
		},
		note: "A regex is translated, so that the broker matches only the namespace's topics",
	}, {
		key: kmsg.ConsumerGroupDescribe, max: 1,
		needs:   needs{group: access.Describe, topic: access.Describe, everyTopic: true, unchecked: []string{"Groups.Members.SubscribedTopics"}},
		request: fieldRoles{"Groups": groupID},
		reply: fieldRoles{
			"Groups.Group": groupID, "Groups.Members.SubscribedTopics": topicName,
			"Groups.Members.SubscribedTopicRegex": topicRegex,
		}.with(nameAndID(), "Groups.Members.Assignment.TopicPartitions", "Groups.Members.TargetAssignment.TopicPartitions"),
	}}
}

type assignedTopic = kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic

// memberAssignment is what the broker last assigned to the connection's member, and the part of it that the member was told.
type memberAssignment struct {
	group, member string
	topics, told  []assignedTopic
	rights        *access.Rights // under which it was told
}

// assignmentIsCurrent reports whether the member was told its assignment under the rights that it has now.
func (e *Editor) assignmentIsCurrent(fieldValue) bool {
	last := e.session.assignment
	return last == nil || last.rights == e.session.permissions.rights
}

// consumerGroupHeartbeat takes the topics that the client may not describe out of its assignment. The broker expands a
// regex with the rights of the upstream login. It sends an assignment only when that changes, so the gateway sends it
// again when the client's rights do.
func consumerGroupHeartbeat(x *exchange, request *kmsg.ConsumerGroupHeartbeatRequest) (kmsg.Response, error) {
	if x.rights == nil && x.assignment == nil {
		return x.relay(request)
	}
	group, member := request.Group, request.MemberID
	return relayThen(x, request, func(reply *kmsg.ConsumerGroupHeartbeatResponse) {
		if reply.Assignment != nil {
			x.assignment = &memberAssignment{group: group, member: cmp.Or(member, *cmp.Or(reply.MemberID, new(""))), topics: reply.Assignment.Topics}
		}
		last := x.assignment
		if reply.ErrorCode != 0 || reply.MemberEpoch < 0 || last == nil || reply.Assignment == nil && (last.group != group || last.member != member) {
			return
		}
		last.rights = x.rights
		allowed := slices.DeleteFunc(slices.Clone(last.topics), func(t assignedTopic) bool { return !x.mayShowID(t.TopicID) })
		unchanged := slices.EqualFunc(allowed, last.told, func(a, b assignedTopic) bool { return a.TopicID == b.TopicID })
		if reply.Assignment != nil || !unchanged {
			reply.Assignment, last.told = &kmsg.ConsumerGroupHeartbeatResponseAssignment{Topics: allowed}, allowed
		}
	})
}
