package gateway

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestNothingLeaksFromALiveClusterWhileLeadersMove(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.NumBrokers(2))
	s := newLiveSweep(t, kafka.Bootstrap())
	s.run(func(physical string, node int32) { testkit.Must(t, kafka.MoveTopicPartition(physical, 0, node)) })
	s.wantShown("Produce Brokers", "Fetch Brokers", "ShareFetch NodeEndpoints")
}

// liveSweep sends every advertised API and version to every broker of a cluster on which two namespaces are active.
type liveSweep struct {
	*rig.Gateway
	t        *testing.T
	direct   *kgo.Client
	detector detector
	nodes    []int32
	probers  []*prober // of namespace a, one for each node
	ownID    [16]byte
	groups   []string
	// shown is the fields, after their API's name, in which a's clients have been sent a text.
	shown    map[string]bool
	requests int
}

func newLiveSweep(t *testing.T, bootstrap string) *liveSweep {
	s := &liveSweep{Gateway: rig.StartGateway(t, fmt.Sprintf(sweepConfig, bootstrap, "")), t: t, direct: rig.Client(t, bootstrap), shown: map[string]bool{}}
	s.detector.foreignID = s.populate("b", "secret")
	s.ownID = s.populate("a", "my")
	brokers, err := kadm.NewClient(s.direct).BrokerMetadata(timeoutContext(t))
	testkit.Must(t, err)
	for _, b := range brokers.Brokers {
		s.nodes, s.detector.brokers = append(s.nodes, b.NodeID), append(s.detector.brokers, address(b.Host, b.Port))
		s.probers = append(s.probers, &prober{t: t, address: s.BrokerAddress("a", b.NodeID)})
	}
	return s
}

// populate gives a namespace a topic, an open transaction and a live group of each type that the cluster has. Their
// names start with stem.
func (s *liveSweep) populate(listener, stem string) [16]byte {
	t, topic := s.t, stem+"topic"
	client := rig.Client(t, s.Address(listener), kgo.TransactionalID(stem+"transactor"), kgo.TransactionTimeout(10*testkit.Timeout))
	created, err := kadm.NewClient(client).CreateTopic(timeoutContext(t), 1, 2, nil, topic)
	testkit.Must(t, err)
	send(t, rig.Client(t, s.Address(listener), kgo.UnknownTopicRetries(-1)), topic, stem)

	classic := rig.Client(t, s.Address(listener), kgo.ConsumerGroup(stem+"classic"), kgo.ConsumeTopics(topic))
	poll(t, classic, 1)
	testkit.Must(t, classic.CommitUncommittedOffsets(timeoutContext(t)))
	s.groups = []string{stem + "classic"}
	testkit.Must(t, client.BeginTransaction())
	send(t, client, topic, stem)

	served := advertised(s.Dial(listener))
	for group, request := range map[string]kmsg.Request{
		stem + "consumer": subscribe(stem+"consumer", ".*"),
		stem + "share":    &kmsg.ShareGroupHeartbeatRequest{GroupID: stem + "share", MemberID: "AAAAAAAAAAAAAAAAAAAAAQ", SubscribedTopicNames: []string{topic}},
		stem + "streams":  joinStreams(stem+"streams", topic, stem+"streams-changelog"),
	} {
		if versions, ok := served[kmsg.Key(request.Key())]; ok {
			request.SetVersion(versions.MaxVersion)
			wantCodes(t, s.askCoordinator(listener, group, request))
			s.groups = append(s.groups, group)
		}
	}
	return created.ID
}

// askCoordinator waits for a group's coordinator to be there.
func (s *liveSweep) askCoordinator(listener, group string, request kmsg.Request) (reply kmsg.Response) {
	s.t.Helper()
	bootstrap := s.Dial(listener)
	testkit.Await(s.t, "the coordinator of "+group, func() bool {
		found := rig.Ask[*kmsg.FindCoordinatorResponse](bootstrap, findCoordinator(3, 0, group))
		if found.ErrorCode != 0 {
			return false
		}
		reply = ask(rig.Dial(s.t, s.BrokerAddress(listener, found.NodeID)), request)
		return !slices.ContainsFunc(codes(reply), func(code string) bool { return strings.Contains(code, "COORDINATOR") })
	})
	return reply
}

// run calls lead to have a node lead a topic's partition.
func (s *liveSweep) run(lead func(physical string, node int32)) {
	t, own := s.t, subject{"mytopic", "myclassic", "idle", s.ownID}
	subjects := [][]subject{
		{{"missing", "missing", "missing", [16]byte{1, 15: 1}}},
		{own, {"not legal", "", "", s.detector.foreignID}},
		{{"mytopic", "myclassic", "mytransactor", s.ownID}},
	}
	for _, group := range s.groups {
		own.group = group
		subjects = append(subjects, []subject{own})
	}
	for i, p := range s.probers {
		wantText(t, fmt.Sprint(texts(s.check(p, describeConfigs(kmsg.ConfigResourceTypeBroker, fmt.Sprint(s.nodes[i]))), "Name")), "message.max.bytes")
	}
	moves, lastKey := 0, kmsg.Key(-1)
	eachVersion(s.Dial("a"), func(key kmsg.Key, version int16) {
		if key != lastKey && slices.Contains([]kmsg.Key{kmsg.Produce, kmsg.Fetch, kmsg.Metadata, kmsg.ShareFetch, kmsg.ShareAcknowledge}, key) {
			moves++
			lead(own.physical(ownMark).topic, s.nodes[moves%len(s.nodes)])
		}
		lastKey = key
		answered := false
		for _, f := range variants(key, version, subjects...) {
			for _, p := range s.probers {
				answered = s.check(p, f.request(key, version)) != nil || answered
			}
		}
		if key == kmsg.Produce || key == kmsg.Fetch || key == kmsg.ShareFetch || key == kmsg.ShareAcknowledge {
			s.sendValidRequests(key, version)
		}
		if !answered {
			t.Errorf("%s v%d is advertised and never answered", key.Name(), version)
		}
	})
	want(t, "replies that the gateway could not pass on", []int{s.Closes(event.BadReply)}, 0)

	// Namespace b has what it had, though a has sent its topic's id to every API.
	reader := rig.Client(t, s.Address("b"), kgo.ConsumeTopics("secrettopic"))
	want(t, "b's records", poll(t, reader, 2), "secrettopic=secret", "secrettopic=secret")
	t.Logf("%d requests", s.requests)
}

// sendValidRequests sends requests that are valid enough to reach the partition, where a follower names the leader
// (KIP-951).
func (s *liveSweep) sendValidRequests(key kmsg.Key, version int16) {
	member := new(fmt.Sprintf("AAAAAAAAAAAAAAAA%02d%02dAQ", key, version))
	open := &kmsg.ShareFetchRequest{Version: version, GroupID: new("myshare"), MemberID: member, MaxBytes: 1000, MaxRecords: 1, BatchSize: 1,
		Topics: []kmsg.ShareFetchRequestTopic{{TopicID: s.ownID, Partitions: make([]kmsg.ShareFetchRequestTopicPartition, 1)}}}
	stale := fetch(version, target{name: "mytopic", id: s.ownID})
	stale.Topics[0].Partitions[0].CurrentLeaderEpoch = 0 // a follower serves a Fetch, but not under an old epoch
	requests := map[kmsg.Key][]kmsg.Request{
		kmsg.Produce:    {produce(version, 1, target{name: "mytopic", id: s.ownID})},
		kmsg.Fetch:      {stale},
		kmsg.ShareFetch: {open},
		kmsg.ShareAcknowledge: {open, &kmsg.ShareAcknowledgeRequest{Version: version, GroupID: open.GroupID, MemberID: member, ShareSessionEpoch: 1,
			Topics: []kmsg.ShareAcknowledgeRequestTopic{{TopicID: s.ownID, Partitions: []kmsg.ShareAcknowledgeRequestTopicPartition{{
				AcknowledgementBatches: []kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch{{AcknowledgeTypes: []int8{1}}},
			}}}}}},
	}
	for _, p := range s.probers {
		for _, request := range requests[key] {
			s.check(p, request)
		}
	}
}

func (s *liveSweep) check(p *prober, request kmsg.Request) kmsg.Response {
	s.requests++
	reply, received := p.ask(request)
	if leaks := s.detector.leaks(request, reply, received); leaks != nil {
		s.t.Errorf("%s leaks %q: %q", title(request), leaks, received)
	}
	if reply == nil {
		return nil
	}
	api := kmsg.NameForKey(request.Key())
	for _, field := range []string{"ErrorMessage", "StatusDetail", "Topic", "SourceTopics", "SubscribedTopicNames", "TransactionalID", "Group"} {
		s.shown[api+" "+field] = s.shown[api+" "+field] || texts(reply, field) != nil
	}
	switch reply := reply.(type) {
	case *kmsg.ProduceResponse:
		s.shown["Produce Brokers"] = s.shown["Produce Brokers"] || len(reply.Brokers) > 0
	case *kmsg.ShareFetchResponse:
		s.shown["ShareFetch NodeEndpoints"] = s.shown["ShareFetch NodeEndpoints"] || len(reply.NodeEndpoints) > 0
	case *kmsg.FetchResponse: // the addresses are blanked, and the error that they come with stays
		s.shown["Fetch Brokers"] = s.shown["Fetch Brokers"] || reply.Version >= 16 && slices.ContainsFunc(codes(reply), func(code string) bool {
			return code == kerr.NotLeaderForPartition.Message || code == kerr.FencedLeaderEpoch.Message
		})
	}
	return reply
}

// wantShown checks that the sweep reached the replies that are most likely to leak a name.
func (s *liveSweep) wantShown(more ...string) {
	s.t.Helper()
	maps.DeleteFunc(s.shown, func(_ string, shown bool) bool { return !shown })
	for _, field := range append(more, "Metadata Topic", "OffsetFetch Topic", "ListGroups Group", "ListTransactions TransactionalID", "DescribeLogDirs Topic") {
		if !s.shown[field] {
			s.t.Errorf("no reply filled %s; these were: %q", field, slices.Sorted(maps.Keys(s.shown)))
		}
	}
}
