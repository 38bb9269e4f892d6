package gateway

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestOverlappingPrefixesAreRefusedAtLoad(t *testing.T) {
	t.Parallel()
	for _, tenants := range [][2]string{{"a", "a.b"}, {"a.b", "a_b"}} {
		_, err := config.Parse(fmt.Appendf(nil, `
clusters: { main: { bootstrap: "127.0.0.1:1", patterns: { topic: "{tenant}.{topic}" } } }
namespaces: { first: { tenant: %s }, second: { tenant: %s } }
listeners: [{ address: "127.0.0.1:2", namespace: first }]`, tenants[0], tenants[1]), t.TempDir())
		wantText(t, fmt.Sprint(err), "first", "second", tenants[0]+".{topic}", tenants[1]+".{topic}")
	}
}

func TestANameThatLooksPhysicalIsMappedToo(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{})
	wantCodes(t, ask(s.Dial("a"), createTopics(1, "b.dev.x", "a.dev.x")))
	want(t, "the broker's topics", listing(rig.Dial(t, s.kafka.Bootstrap())), "a.dev.a.dev.x", "a.dev.b.dev.x")
	want(t, "a's topics", listing(s.Dial("a")), "a.dev.x", "b.dev.x")
	want(t, "b's topics", listing(s.Dial("b")))
}

func TestANameMustBeLegalByItselfAndFitOnceMapped(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{})
	raw, longest := s.Dial("a"), strings.Repeat("x", 249-len("a.dev."))
	wantCodes(t, ask(raw, createTopics(1, longest)))
	reply := ask(raw, createTopics(1, longest+"x"))
	wantCodes(t, reply, kerr.InvalidTopicException)
	wantText(t, fmt.Sprint(texts(reply, "ErrorMessage")), "243")
	wantViolation(t, s.Gateway, event.Refused, kmsg.CreateTopics, "namespace.name", longest+"x")
	for _, name := range []string{"", ".", "..", "a b"} {
		wantCodes(t, ask(raw, createTopics(1, name)), kerr.InvalidTopicException)
		wantCodes(t, ask(raw, metadata(12, name)), kerr.InvalidTopicException)
	}
	wantCodes(t, ask(raw, findCoordinator(4, 0, strings.Repeat("g", 32767))), kerr.GroupAuthorizationFailed)
	want(t, "topics", listing(raw), longest)
}

func TestABrokersErrorTextHoldsLogicalNames(t *testing.T) {
	t.Parallel()
	g, stub := overStub(t, setting{})
	for brokers, clients := range map[string]string{
		"Topic 'a.dev.orders' already exists.":                         "Topic 'orders' already exists.",
		"No leader for a.dev.orders-12, or a.dev.other.":               "No leader for orders-12, or other.",
		"Topic 'a.dev.orders' collides with existing topic: a.dev.x_y": "Topic 'orders' collides with existing topic: x_y",
		"Topic 'a.dev.orders' collides with existing topic: a_dev_x":   "Topic 'orders' collides with existing topic",
	} {
		stub.Handle(kmsg.CreateTopics, func(_ rig.Request, reply kmsg.Response) bool {
			reply.(*kmsg.CreateTopicsResponse).Topics = []kmsg.CreateTopicsResponseTopic{{Topic: "a.dev.orders", ErrorCode: 36, ErrorMessage: &brokers}}
			return true
		})
		want(t, "the message", texts(ask(g.Dial("a"), createTopics(1, "orders")), "ErrorMessage"), clients)
	}
}

// byID is a request of each API that takes a topic id in place of a name. The last deletes the topic.
func byID(id [16]byte) []kmsg.Request {
	to := target{id: id}
	return []kmsg.Request{
		produce(13, -1, to), fetch(13, to), fetch(18, to), commit(10, "g", to), offsets(10, "g", []target{to}),
		&kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{TopicID: id}}}, deleteTopics(to),
	}
}

func TestAnotherNamespacesTopicIDReadsWritesAndDeletesNothing(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, seed("b.dev.secret", "a.dev.t"))
	s.write("b.dev.secret", "secret")
	foreign, raw := s.id("b.dev.secret"), s.Dial("a")
	wantCodes(t, ask(raw, commit(8, "g", target{name: "t"})))
	for i, request := range byID(foreign) {
		start := len(raw.Received)
		wantCodes(t, ask(raw, request), kerr.UnknownTopicID)
		wantViolation(t, s.Gateway, event.Refused, kmsg.Key(request.Key()), "namespace.topic_id", "")

		unknown, middle := [16]byte{1, 2, 3, 15: 4}, len(raw.Received)
		raw.Correlation--
		ask(raw, byID(unknown)[i])
		if !bytes.Equal(bytes.ReplaceAll(raw.Received[start:middle], foreign[:], unknown[:]), raw.Received[middle:]) {
			t.Errorf("%s tells a foreign id from an unknown one", kmsg.NameForKey(request.Key()))
		}
	}
	// A foreign id is refused even if one of the namespace's own names comes with it.
	wantCodes(t, ask(raw, deleteTopics(target{name: "t", id: foreign})), kerr.UnknownTopicID)
	wantCodes(t, ask(raw, &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: new("t"), TopicID: foreign}}}), kerr.UnknownTopicID)

	want(t, "b's records", []int{s.stored("b.dev.secret")}, 1)
	if bytes.Contains(raw.Received, []byte("secret")) || len(s.kafka.GroupInfo("a.dev.g").Commits) != 1 {
		t.Error("something of b's was read or committed")
	}
}

func TestAnOwnTopicIDWorksOnAFreshGatewayAndAfterRecreation(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{})
	raw := s.Dial("a")
	for i := range byID([16]byte{}) {
		testkit.Must(t, s.kafka.CreateTopic("a.dev.t", 1, nil)) // so that each API in turn is the first to say the id
		wantCodes(t, ask(raw, commit(8, "g", target{name: "t"})))
		for _, request := range byID(s.id("a.dev.t"))[i:] {
			wantCodes(t, ask(raw, request))
		}
		if s.exists("a.dev.t") {
			t.Fatal("the topic was not deleted")
		}
	}
}

func TestAFetchSessionStaysInStep(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, seed("a.dev.t1", "a.dev.t2", "b.dev.t"))
	raw, t1, t2 := s.Dial("a"), target{name: "t1", id: s.id("a.dev.t1")}, target{name: "t2", id: s.id("a.dev.t2")}
	session := rig.Ask[*kmsg.FetchResponse](raw, inSession(fetch(12, t1, t2), 0, 0)).SessionID
	s.write("a.dev.t1", "one")
	want(t, "an incremental reply", texts(ask(raw, inSession(fetch(12), session, 1)), "Topic"), "t1")

	s.write("a.dev.t2", "two")
	forget := inSession(fetch(12), session, 2)
	forget.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{Topic: "t2", Partitions: []int32{0}}}
	want(t, "after forgetting t2", texts(ask(raw, forget), "Topic"), "t1")

	foreign := target{id: s.id("b.dev.t")}
	session = rig.Ask[*kmsg.FetchResponse](raw, inSession(fetch(13, t1), 0, 0)).SessionID
	wantCodes(t, ask(raw, inSession(fetch(13, foreign), session, 1)), kerr.FetchSessionIDNotFound)
	full := rig.Ask[*kmsg.FetchResponse](raw, inSession(fetch(13, t1, foreign), session, 0))
	wantCodes(t, full, kerr.UnknownTopicID)
	if len(full.Topics) != 2 || full.SessionID != 0 || !bytes.Contains(fetched(full), []byte("one")) {
		t.Errorf("want t1's data and no session, got %+v", full)
	}
}

func TestAnotherNamespacesFetchSessionIsNeitherReadNorClosed(t *testing.T) {
	t.Parallel()
	// An alias takes fetches by name off the data lane.
	for _, namespace := range []string{"", "aliases: { topics: { old: { name: legacy } } }"} {
		s := overKafka(t, setting{namespace: namespace}, seed("a.dev.t", "b.dev.t"))
		s.write("b.dev.t", "secret")
		for _, version := range []int16{7, 12, 13, 18} {
			a, b := s.Dial("a"), s.Dial("b")
			own := target{name: "t", id: s.id("a.dev.t")}
			session := rig.Ask[*kmsg.FetchResponse](b, inSession(fetch(version, target{name: "t", id: s.id("b.dev.t")}), 0, 0)).SessionID
			wantCodes(t, ask(a, inSession(fetch(version), session, 1)), kerr.FetchSessionIDNotFound)
			wantCodes(t, ask(a, inSession(fetch(version, own), session, -1)))
			wantCodes(t, ask(a, inSession(fetch(version, own), session, 0)))
			if reply := ask(b, inSession(fetch(version), session, 1)); !bytes.Contains(fetched(reply), []byte("secret")) || bytes.Contains(a.Received, []byte("secret")) {
				t.Errorf("v%d: a read or ended b's session: %v", version, codes(reply))
			}
		}
	}
}

func TestAClientMayNotFetchAsAReplica(t *testing.T) {
	t.Parallel()
	g, stub := overStub(t, setting{}, "a.dev.t")
	for _, version := range []int16{4, 14, 15, 18} {
		for _, replica := range []int32{0, -3} {
			request := fetch(version, stubTarget("t"))
			request.ReplicaID, request.ReplicaState.ID = replica, replica
			if len(codes(ask(g.Dial("a"), request))) == 0 || len(stub.Seen(kmsg.Fetch, "")) > 0 {
				t.Errorf("v%d was served to replica %d", version, replica)
			}
		}
	}
}

func TestPagingStaysInsideTheNamespace(t *testing.T) {
	t.Parallel()
	// The suffix puts t-2 before t on the broker.
	for _, pattern := range []string{"{tenant}.{topic}", "{topic}.{tenant}"} {
		var topics []string
		for _, tenant := range []string{"first", "middle", "zlast"} {
			for _, topic := range []string{"t", "t-2", "u"} {
				topics = append(topics, strings.NewReplacer("{tenant}", tenant, "{topic}", topic).Replace(pattern))
			}
		}
		raw := rig.StartGateway(t, fmt.Sprintf(`
clusters: { main: { bootstrap: "%s", patterns: { topic: "%s" } } }
namespaces: { middle: { tenant: middle } }
listeners: [{ $LISTEN_a }]`, rig.StartKafka(t, kfake.SeedTopics(2, topics...)).Bootstrap(), pattern)).Dial("a")

		seen, pages := map[string]int{}, 0
		for request := (&kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 3}); request != nil && pages < 10; pages++ {
			reply := rig.Ask[*kmsg.DescribeTopicPartitionsResponse](raw, request)
			for _, topic := range reply.Topics {
				for _, p := range topic.Partitions {
					seen[fmt.Sprint(*topic.Topic, "/", p.Partition)]++
				}
			}
			if request.Cursor = (*kmsg.DescribeTopicPartitionsRequestCursor)(reply.NextCursor); request.Cursor == nil {
				request = nil
			}
		}
		want(t, "partitions and pages", []string{fmt.Sprint(seen, pages)}, "map[t-2/0:1 t-2/1:1 t/0:1 t/1:1 u/0:1 u/1:1] 2")
	}
}
