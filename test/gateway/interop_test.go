//go:build interop

package gateway

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

func TestNothingLeaksFromRealKafkaWhileLeadersMove(t *testing.T) {
	kafka := harness.StartKafka(t, harness.KafkaOptions{Brokers: 2})
	s, admin := newLiveSweep(t, kafka.Bootstrap()), kafka.Admin(t)
	coordinated := func(request kmsg.Request) (replies []kmsg.Response) {
		for _, p := range s.probers {
			replies = append(replies, s.check(p, request))
		}
		return replies
	}
	found := func(request kmsg.Request, field string) (all []string) {
		for _, reply := range coordinated(request) {
			all = append(all, texts(reply, field)...)
		}
		return all
	}
	want(t, "the regex as described", found(&kmsg.ConsumerGroupDescribeRequest{Groups: []string{"myconsumer"}}, "SubscribedTopicRegex"), ".*")
	starved := joinStreams("starved", "absent", "starved-changelog")
	starved.UserEndpoint = nil // with one, Kafka 4.4 itself answers UNKNOWN_SERVER_ERROR while a source is missing
	starved.Version = advertised(s.Dial("a"))[kmsg.StreamsGroupHeartbeat].MaxVersion
	joined := s.askCoordinator("a", starved.Group, starved).(*kmsg.StreamsGroupHeartbeatResponse)
	wantCodes(t, joined)
	starved.MemberEpoch, starved.Topology = joined.MemberEpoch, nil
	wantText(t, fmt.Sprint(found(starved, "StatusDetail")), " absent ", "missing")

	// A legacy topic differs from one of the namespace's only in "." and "_", and the broker's refusal names it.
	_, err := admin.CreateTopic(timeoutContext(t), 1, 1, nil, ownMark+"-t_taken")
	testkit.Must(t, err)
	wantText(t, fmt.Sprint(found(createTopics(1, "taken"), "ErrorMessage")), "collides")

	s.run(func(physical string, node int32) {
		replicas := append([]int32{node}, slices.DeleteFunc(slices.Clone(s.nodes), func(n int32) bool { return n == node })...)
		_, err := admin.AlterPartitionAssignments(timeoutContext(t), kadm.AlterPartitionAssignmentsReq{physical: {0: replicas}})
		testkit.Must(t, err)
		testkit.Await(t, "the leader to move", func() bool {
			_, err := admin.ElectLeaders(timeoutContext(t), kadm.ElectPreferredReplica, kadm.TopicsSet{physical: {0: {}}})
			testkit.Must(t, err)
			return !slices.ContainsFunc(coordinated(metadata(12, "mytopic")), func(reply kmsg.Response) bool {
				return reply.(*kmsg.MetadataResponse).Topics[0].Partitions[0].Leader != node
			})
		})
	})
	s.wantShown("Produce Brokers", "Fetch Brokers", "ShareFetch NodeEndpoints", "CreateTopics ErrorMessage", "DescribeGroups ErrorMessage",
		"ShareGroupDescribe SubscribedTopicNames", "StreamsGroupDescribe SourceTopics", "DescribeShareGroupOffsets Topic")
}
