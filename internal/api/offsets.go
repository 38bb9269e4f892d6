package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
)

func offsetAPIs() []row {
	retry := kerr.CoordinatorLoadInProgress.Code
	return []row{{
		key: kmsg.OffsetCommit, max: 10, retryCode: retry, serve: handle(commitOffsets),
		needs:   needs{group: access.Read, topic: access.Read},
		request: fieldRoles{"Group": groupID}.with(nameOrID(), "Topics"),
		reply:   fieldRoles{}.with(nameOrID(), "Topics"),
		inPlace: &inPlace{from: 1, request: fieldChecks{"Generation": func(_ *Editor, v fieldValue) bool { return v.number >= 0 }}},
	}, {
		key: kmsg.OffsetFetch, max: 10, retryCode: retry,
		needs:   needs{group: access.Describe, topic: access.Describe},
		request: fieldRoles{"Group": groupID, "Topics.Topic": topicName, "Groups.Group": groupID}.with(nameOrID(), "Groups.Topics"),
		reply:   fieldRoles{"Topics.Topic": topicName, "Groups.Group": groupID}.with(nameOrID(), "Groups.Topics"),
	}, {
		key: kmsg.OffsetDelete, max: 0, alwaysForwards: true, serve: handle(deleteOffsets),
		needs:   needs{group: access.Delete, topic: access.Read},
		request: fieldRoles{"Group": groupID, "Topics.Topic": topicName},
		reply:   fieldRoles{"Topics.Topic": topicName},
	}}
}
