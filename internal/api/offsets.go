package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func offsetAPIs() []row {
	retry := kerr.CoordinatorLoadInProgress.Code
	return []row{{
		key: kmsg.OffsetCommit, max: 10, retry: retry,
		request: places{"Group": groupID}.with(nameOrID(), "Topics"),
		reply:   places{}.with(nameOrID(), "Topics"),
	}, {
		key: kmsg.OffsetFetch, max: 10, retry: retry,
		request: places{"Group": groupID, "Topics.Topic": topicName, "Groups.Group": groupID}.with(nameOrID(), "Groups.Topics"),
		reply:   places{"Topics.Topic": topicName, "Groups.Group": groupID}.with(nameOrID(), "Groups.Topics"),
	}, {
		key: kmsg.OffsetDelete, max: 0,
		request: places{"Group": groupID, "Topics.Topic": topicName},
		reply:   places{"Topics.Topic": topicName},
	}}
}
