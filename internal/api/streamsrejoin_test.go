package api

import (
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAStreamsMemberJoinsAfterItsPlanHasChanged(t *testing.T) {
	changelog := func(name string, replicas int16, configs ...kmsg.TopicInfoConfig) []kmsg.TopicInfo {
		return []kmsg.TopicInfo{{Topic: name, ReplicationFactor: replicas, Configs: configs}}
	}
	a, b := kmsg.TopicInfoConfig{Key: "a", Value: "1"}, kmsg.TopicInfoConfig{Key: "b", Value: "2"}
	for name, c := range map[string]struct {
		sent      []kmsg.TopicInfo
		denied    bool
		wantCode  int16
		wantCalls int
	}{
		"the same":           {changelog("log", 2, a, b), false, 0, 1},
		"another plan":       {changelog("log", 3, b), false, 0, 3},
		"another topology":   {changelog("other", 2, a, b), false, kerr.InvalidRequest.Code, 2},
		"describe is denied": {changelog("log", 3, b), true, kerr.InvalidRequest.Code, 2},
	} {
		calls := 0
		broker := func(request kmsg.Request) (kmsg.Response, error) {
			calls++
			if join, ok := request.(*kmsg.StreamsGroupHeartbeatRequest); ok {
				reply := &kmsg.StreamsGroupHeartbeatResponse{}
				if !reflect.DeepEqual(join.Topology.Subtopologies[0].StateChangelogTopics, changelog("log", 2, a, b)) {
					reply.ErrorCode = kerr.InvalidRequest.Code
				}
				return reply, nil
			}
			var group kmsg.StreamsGroupDescribeResponseGroup
			if !c.denied {
				group.Topology = &kmsg.StreamsGroupDescribeResponseGroupTopology{
					Subtopologies: []kmsg.StreamsGroupDescribeResponseGroupTopologySubtopology{{StateChangelogTopics: changelog("log", 2, b, a)}},
				}
			}
			return &kmsg.StreamsGroupDescribeResponse{Groups: []kmsg.StreamsGroupDescribeResponseGroup{group}}, nil
		}
		reply, err := retryWithStoredSettings(broker)(&kmsg.StreamsGroupHeartbeatRequest{
			Topology: &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []subtopology{{StateChangelogTopics: c.sent}}},
		})
		if err != nil || reply.(*kmsg.StreamsGroupHeartbeatResponse).ErrorCode != c.wantCode || calls != c.wantCalls {
			t.Errorf("%s: got %+v, %v after %d calls", name, reply, err, calls)
		}
	}
}
