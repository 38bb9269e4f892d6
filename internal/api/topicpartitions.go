package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
)

// describeTopicPartitions turns "all" into the namespace's own list. The broker pages through the whole cluster by
// physical name, so its pages and cursors would otherwise be other namespaces'.
func describeTopicPartitions(x *exchange, request *kmsg.DescribeTopicPartitionsRequest) (kmsg.Response, error) {
	all := len(request.Topics) == 0 && !x.ns.hasEveryTopic()
	if all {
		if err := x.listFromCursor(request); err != nil {
			return nil, err
		}
		x.nothingLeft = len(request.Topics) == 0
	}
	return relayThen(x, request, func(reply *kmsg.DescribeTopicPartitionsResponse) {
		reply.Topics = slices.DeleteFunc(reply.Topics, func(t kmsg.DescribeTopicPartitionsResponseTopic) bool {
			return all && t.ErrorCode == kerr.UnknownTopicOrPartition.Code // deleted a moment ago
		})
		for _, t := range reply.Topics {
			if t.ErrorCode == 0 {
				x.learnTopic(t.Topic, t.TopicID, 0) // a page may hold only some of the partitions
			}
		}
	})
}

// listFromCursor fills the request with the topics that the client may see, from its cursor on.
func (x *exchange) listFromCursor(request *kmsg.DescribeTopicPartitionsRequest) error {
	answer, err := x.askBroker(&kmsg.MetadataRequest{Version: metadataCreationFlag})
	if err != nil {
		return err
	}
	var from string
	if request.Cursor != nil {
		from, _ = x.ns.config.Topics.Physical(request.Cursor.Topic) // an illegal cursor starts at the beginning
	}
	cursorListed := false
	for _, t := range answer.(*kmsg.MetadataResponse).Topics {
		if logical, ours := x.ns.config.Topics.Logical(*t.Topic); ours && *t.Topic >= from && x.mayShow(access.Topic, logical) {
			request.Topics = append(request.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: logical})
			cursorListed = cursorListed || *t.Topic == from
		}
	}
	if !cursorListed { // the broker insists that it is
		request.Cursor = nil
	}
	return nil
}
