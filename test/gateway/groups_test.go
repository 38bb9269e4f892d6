package gateway

import (
	"bytes"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestTheBrokerKnowsWhatAClassicGroupSubscribesTo(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, kfake.SeedTopics(2, "a.dev.orders"))
	s.write("a.dev.orders", "v")
	consumer := s.client("a", kgo.ConsumerGroup("g"), kgo.ConsumeTopics("orders"))
	poll(t, consumer, 1)
	testkit.Must(t, consumer.CommitUncommittedOffsets(timeoutContext(t)))

	wantCodes(t, ask(s.Dial("a"), &kmsg.OffsetDeleteRequest{Group: "g", Topics: []kmsg.OffsetDeleteRequestTopic{
		{Topic: "orders", Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{}}},
	}}), kerr.GroupSubscribedToTopic)
	for prefix, bootstrap := range map[string]string{"": s.Address("a"), "a.dev.": s.kafka.Bootstrap()} {
		lags, err := kadm.NewClient(rig.Client(t, bootstrap)).Lag(timeoutContext(t), prefix+"g")
		testkit.Must(t, err)
		var rows []string
		for _, row := range lags[prefix+"g"].Lag.Sorted() {
			rows = append(rows, fmt.Sprintf("%s/%d lag %d member %t", row.Topic, row.Partition, row.Lag, row.Member != nil))
		}
		want(t, "rows", rows, prefix+"orders/0 lag 0 member true", prefix+"orders/1 lag 0 member true")
	}
}

func join(group, protocolType string, metadata []byte) *kmsg.JoinGroupRequest {
	return &kmsg.JoinGroupRequest{
		Version: 3, Group: group, SessionTimeoutMillis: 60_000, RebalanceTimeoutMillis: 60_000, ProtocolType: protocolType,
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "p", Metadata: metadata}},
	}
}

func TestOnlyTheNamesInAConsumersPayloadsAreTouched(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{})
	// Each holds user data that names the topic, and ends in a field that no current version has.
	payloads := func(topic string) (subscription, assignment []byte) {
		subscription = (&kmsg.ConsumerMemberMetadata{
			Version: 3, Topics: []string{topic}, UserData: []byte("orders"),
			OwnedPartitions: []kmsg.ConsumerMemberMetadataOwnedPartition{{Topic: topic, Partitions: []int32{1}}},
		}).AppendTo(nil)
		assignment = (&kmsg.ConsumerMemberAssignment{
			Version: 3, Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: topic, Partitions: []int32{1}}}, UserData: []byte("orders"),
		}).AppendTo(nil)
		return append(subscription, "more"...), append(assignment, "more"...)
	}
	subscription, assignment := payloads("orders")
	for protocolType, stored := range map[string]string{"connect": "orders", "consumer": "a.dev.orders"} {
		for _, reconnect := range []bool{false, true} { // an old SyncGroup does not state the protocol type
			raw, group := s.Dial("a"), fmt.Sprint(protocolType, reconnect)
			joined := rig.Ask[*kmsg.JoinGroupResponse](raw, join(group, protocolType, subscription))
			if reconnect {
				raw = s.Dial("a")
			}
			synced := rig.Ask[*kmsg.SyncGroupResponse](raw, &kmsg.SyncGroupRequest{
				Version: 3, Group: group, Generation: joined.Generation, MemberID: joined.MemberID,
				GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: joined.MemberID, MemberAssignment: assignment}},
			})
			if !bytes.Equal(joined.Members[0].ProtocolMetadata, subscription) || !bytes.Equal(synced.MemberAssignment, assignment) {
				t.Errorf("%s: the payloads did not come back as they were sent", group)
			}
			for _, view := range []struct {
				raw          *rig.Raw
				group, topic string
			}{{raw, group, "orders"}, {rig.Dial(t, s.kafka.Bootstrap()), "a.dev." + group, stored}} {
				member := rig.Ask[*kmsg.DescribeGroupsResponse](view.raw, &kmsg.DescribeGroupsRequest{Version: 5, Groups: []string{view.group}}).Groups[0].Members[0]
				if subscription, assignment := payloads(view.topic); !bytes.Equal(member.ProtocolMetadata, subscription) || !bytes.Equal(member.MemberAssignment, assignment) {
					t.Errorf("%s is described with %q and %q", view.group, member.ProtocolMetadata, member.MemberAssignment)
				}
			}
		}
	}
	garbage := []byte{0xff, 0, 0x7f, 0xff, 0xff}
	joined := rig.Ask[*kmsg.JoinGroupResponse](s.Dial("a"), join("arbitrary", "connect", garbage))
	want(t, "arbitrary bytes", joined.Members[0].ProtocolMetadata, garbage...)
	wantCodes(t, ask(s.Dial("a"), join("unreadable", "consumer", garbage)), kerr.InconsistentGroupProtocol)
}

// joinStreams joins with a topology that reads one topic, and has the broker create another as its changelog.
func joinStreams(group, source, changelog string) *kmsg.StreamsGroupHeartbeatRequest {
	r := kmsg.NewPtrStreamsGroupHeartbeatRequest()
	r.Group, r.MemberID, r.ProcessID, r.RebalanceTimeoutMillis = group, "AAAAAAAAAAAAAAAAAAAAAQ", new("process"), 60_000
	r.ActiveTasks, r.StandbyTasks, r.WarmupTasks = []kmsg.TaskIDs{}, []kmsg.TaskIDs{}, []kmsg.TaskIDs{}
	r.UserEndpoint = &kmsg.StreamsGroupHeartbeatRequestUserEndpoint{Host: "application", Port: 1}
	r.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{
		{SubtopologyID: "0", SourceTopics: []string{source}, StateChangelogTopics: []kmsg.TopicInfo{{Topic: changelog}}},
	}}
	return r
}

func subscribe(group, regex string) *kmsg.ConsumerGroupHeartbeatRequest {
	return &kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: group, MemberID: "AAAAAAAAAAAAAAAAAAAAAQ", RebalanceTimeoutMillis: 60_000,
		SubscribedTopicRegex: &regex, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
}

// matched is the physical topics that the broker gives a member who subscribes to a regex through a listener.
func (s fixture) matched(listener, group, physicalGroup, regex string) []string {
	s.t.Helper()
	wantCodes(s.t, ask(s.Dial(listener), subscribe(group, regex)))
	return slices.Sorted(maps.Keys(s.kafka.GroupInfo(physicalGroup).Members[0].Assignment))
}

func TestARegexMatchesWhatItWouldOnAPrivateCluster(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, seed("a.dev.orders", "a.dev.audit", "a.dev.bills", "b.dev.orders", "b.dev.audit", "x", "orders"))
	all := []string{"a.dev.audit", "a.dev.bills", "a.dev.orders"}
	for regex, expected := range map[string][]string{
		".*": all, "x|.*": all, "^ord.*": all[2:], "(?i)ORD.*": all[2:], "(^a.*)|(^b.*)": all[:2], "(^a)|(^b)": nil, `\Qb.dev.orders`: nil,
	} {
		want(t, regex, s.matched("a", regex, "a.dev."+regex, regex), expected...)
	}
	wantCodes(t, ask(s.Dial("a"), subscribe("g", "x)|(.*")), kerr.InvalidRegularExpression)
}

func TestARegexSubscriptionGainsOnlyItsOwnNewTopics(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, seed("a.dev.first"), kfake.BrokerConfigs(map[string]string{"group.consumer.heartbeat.interval.ms": "50"}))
	raw, heartbeat := s.Dial("a"), subscribe("g", ".*")
	heartbeat.MemberEpoch = rig.Ask[*kmsg.ConsumerGroupHeartbeatResponse](raw, heartbeat).MemberEpoch
	wantCodes(t, ask(s.Dial("b"), createTopics(1, "theirs")))
	wantCodes(t, ask(raw, createTopics(1, "second")))
	heartbeat.SubscribedTopicRegex, heartbeat.Topics = nil, nil // unchanged
	testkit.Await(t, "the new topic to be assigned", func() bool {
		heartbeat.MemberEpoch = rig.Ask[*kmsg.ConsumerGroupHeartbeatResponse](raw, heartbeat).MemberEpoch
		return s.kafka.GroupInfo("a.dev.g").NumAssigned() > 1
	})
	want(t, "the assignment", slices.Sorted(maps.Keys(s.kafka.GroupInfo("a.dev.g").Members[0].Assignment)), "a.dev.first", "a.dev.second")
}

func TestOneTransactionalIDInTwoNamespacesFencesNeither(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, seed("a.dev.in", "a.dev.out", "b.dev.in", "b.dev.out"))
	sessions := map[string]*kgo.GroupTransactSession{}
	for _, tenant := range []string{"a", "b"} {
		s.write(tenant+".dev.in", tenant)
		session, err := kgo.NewGroupTransactSession(kgo.SeedBrokers(s.Address(tenant)), kgo.DisableClientMetrics(),
			kgo.FetchMaxWait(50*time.Millisecond), kgo.TransactionalID("tx"), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("in"))
		testkit.Must(t, err)
		defer session.Close()
		read := poll(t, session.Client(), 1)
		testkit.Must(t, session.Begin())
		send(t, session.Client(), "out", read...)
		sessions[tenant] = session
	}
	raw := s.Dial("a")
	wantCodes(t, ask(raw, initProducer("tx2")))
	want(t, "ids that match", texts(ask(raw, &kmsg.ListTransactionsRequest{Version: 2, DurationFilterMillis: -1, TransactionalIDPattern: new("^tx$")}), "TransactionalID"), "tx")
	for tenant, session := range sessions {
		if committed, err := session.End(timeoutContext(t), kgo.TryCommit); !committed {
			t.Fatalf("%s did not commit: %v", tenant, err)
		}
		reader := s.client(tenant, kgo.ConsumeTopics("out"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
		want(t, "the output", poll(t, reader, 1), "out=in="+tenant)
		want(t, "the offset", []int64{s.kafka.GroupInfo(tenant + ".dev.g").Commits[tenant+".dev.in"][0].Offset}, 1)
	}
}

func TestATransactionOutlivesARestart(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, seed("a.dev.t"))
	producer := s.client("a", kgo.TransactionalID("tx"))
	testkit.Must(t, producer.BeginTransaction())
	send(t, producer, "t", "v")
	id, epoch, err := producer.ProducerID(timeoutContext(t))
	testkit.Must(t, err)
	producer.Close()
	s.Restart()
	s.AwaitReady()
	wantCodes(t, ask(s.Dial("a"), &kmsg.EndTxnRequest{Version: 5, TransactionalID: "tx", ProducerID: id, ProducerEpoch: epoch, Commit: true}))
	want(t, "records", poll(t, s.client("a", kgo.ConsumeTopics("t"), kgo.FetchIsolationLevel(kgo.ReadCommitted())), 1), "t=v")
}

// A broker does not describe a KIP-848 group to DescribeGroups, though it takes classic members and assigns to them.
func TestAClassicMemberOfANewStyleGroupIsAssignedLogicalNamesAfterAReconnect(t *testing.T) {
	g, stub := overStub(t, setting{})
	assigned := func(topic string) []byte {
		return (&kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: topic, Partitions: []int32{0}}}}).AppendTo(nil)
	}
	stub.Handle(kmsg.FindCoordinator, func(request rig.Request, reply kmsg.Response) bool {
		self := netip.MustParseAddrPort(stub.Address())
		reply.(*kmsg.FindCoordinatorResponse).Coordinators = []kmsg.FindCoordinatorResponseCoordinator{
			{Key: "a.dev.g", Host: self.Addr().String(), Port: int32(self.Port())},
		}
		return true
	})
	stub.Handle(kmsg.DescribeGroups, func(_ rig.Request, reply kmsg.Response) bool {
		reply.(*kmsg.DescribeGroupsResponse).Groups = []kmsg.DescribeGroupsResponseGroup{
			{Group: "a.dev.g", State: "Dead", ErrorCode: kerr.GroupIDNotFound.Code},
		}
		return true
	})
	stub.Handle(kmsg.SyncGroup, func(_ rig.Request, reply kmsg.Response) bool {
		reply.(*kmsg.SyncGroupResponse).MemberAssignment = assigned("a.dev.orders")
		return true
	})
	synced := rig.Ask[*kmsg.SyncGroupResponse](g.Dial("a"), &kmsg.SyncGroupRequest{Version: 3, Group: "g", MemberID: "m"})
	wantCodes(t, synced)
	if !bytes.Equal(synced.MemberAssignment, assigned("orders")) {
		t.Errorf("the assignment is %q", synced.MemberAssignment)
	}
}
