package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// consumerGroupAPIs are KIP-848's. In a heartbeat null means "unchanged" and empty means "none", and mapping keeps
// the two apart.
func consumerGroupAPIs() []row {
	return []row{{
		key: kmsg.ConsumerGroupHeartbeat, max: 1, retryCode: kerr.CoordinatorLoadInProgress.Code,
		request: fieldRoles{
			"Group": groupID, "SubscribedTopicNames": topicName, "SubscribedTopicRegex": topicRegex,
			"ServerAssignor": harmless, "Topics.TopicID": topicID,
		},
		reply: fieldRoles{"Assignment.Topics.TopicID": topicID},
		note:  "A regex is translated, so that the broker matches only the namespace's topics",
	}, {
		key: kmsg.ConsumerGroupDescribe, max: 1,
		request: fieldRoles{"Groups": groupID},
		reply: fieldRoles{
			"Groups.Group": groupID, "Groups.Members.SubscribedTopics": topicName,
			"Groups.Members.SubscribedTopicRegex": topicRegex,
		}.with(nameAndID(), "Groups.Members.Assignment.TopicPartitions", "Groups.Members.TargetAssignment.TopicPartitions"),
	}}
}
