// Package faults makes kfake misbehave as real clusters do.
package faults

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// HideTopics has a cluster deny every Metadata request that names a topic with this prefix, as a missing ACL would.
func HideTopics(c *kfake.Cluster, prefix string) {
	c.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		reply := request.ResponseKind().(*kmsg.MetadataResponse)
		for _, t := range request.(*kmsg.MetadataRequest).Topics {
			if t.Topic != nil && strings.HasPrefix(*t.Topic, prefix) {
				reply.Topics = append(reply.Topics, kmsg.MetadataResponseTopic{Topic: t.Topic, ErrorCode: kerr.TopicAuthorizationFailed.Code})
			}
		}
		return reply, nil, len(reply.Topics) > 0
	})
}
