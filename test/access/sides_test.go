//go:build interop

package access

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const (
	// admin has the role admin in the namespace, and is a super user of the broker.
	admin = "admin"
	// saslListener is the broker's listener on which its authorizer judges the principals.
	saslListener = "LOGIN"
	// mappedPrefix starts the physical names of the namespace.
	mappedPrefix = "mapped-"
)

func principals() []string { return []string{"u1", "u2", "u3", "u4", "u5", "u6", "u7", "u8"} }

// Both sides have these names as topics, as classic groups with offsets, and as transactional ids with an open
// transaction. With ".consumer", ".share" and ".streams" after them they are groups whose member reads that topic,
// and with ".idle" share groups without a member.
func lastingNames() []string { return []string{"a", "ab", "b"} }

// side is the broker itself, or the namespace.
type side struct {
	t       *testing.T
	address string
	conns   map[string]*rig.Raw
	ids     map[string][16]byte // of the topics
}

func startSides(t *testing.T, kafka *harness.Kafka) (direct, gateway *side) {
	g := rig.StartGateway(t, fmt.Sprintf(`
clusters: { main: { bootstrap: %q, store: {} } }
namespaces:
  mapped: { patterns: { topic: "%s{topic}" }, principals: ["*"], access: { grants: [{ principals: [%s], role: admin }] } }
listeners: [{ $LISTEN_login, sasl: { mode: terminate, users: %q } }]
`, kafka.Bootstrap(), mappedPrefix, admin, rig.UsersFile(t, append(principals(), admin)...)))
	start := func(address string) *side {
		s := &side{t: t, address: address, conns: map[string]*rig.Raw{}, ids: map[string][16]byte{}}
		s.populate()
		return s
	}
	return start(kafka.Brokers[0].Address(saslListener)), start(g.BrokerAddress("login", 1))
}

func (s *side) conn(user string) *rig.Raw {
	if s.conns[user] == nil {
		s.conns[user] = logInAt(s.t, s.address, user)
	}
	return s.conns[user]
}

// ask sends a request, whose topic ids it first makes this side's.
func (s *side) ask(user string, request kmsg.Request) outcome {
	s.conn(user).Send(s.withIDs(request))
	reply, err := s.conn(user).TryReceive()
	s.conn(user).Received = nil
	if err != nil {
		delete(s.conns, user)
		return outcome{"": closed}
	}
	return s.outcomeOf(request, reply)
}

// standIn is the id of a topic that does not exist. Requests are built with these.
func standIn(topic string) [16]byte { return [16]byte([]byte(topic + strings.Repeat("#", 16))) }

// topicOf is the reverse of standIn, and knows the real ids too.
func (s *side) topicOf(id [16]byte) string {
	for topic, known := range s.ids {
		if known == id {
			return topic
		}
	}
	return strings.TrimRight(string(id[:]), "#")
}

// must repeats an administrator's request until its reply has no error.
func (s *side) must(version int16, request kmsg.Request) (reply kmsg.Response) {
	request.SetVersion(version)
	harness.Eventually(s.t, func() error {
		reply = rig.Ask[kmsg.Response](s.conn(admin), request)
		if o := s.outcomeOf(request, reply); o.hasError() {
			return fmt.Errorf("%s: %s", kmsg.NameForKey(request.Key()), o)
		}
		return nil
	})
	return reply
}

func (s *side) createTopics(names ...string) {
	q := &question{topics: names}
	request := build[kmsg.CreateTopicsRequest](q)
	for _, topic := range s.must(7, request).(*kmsg.CreateTopicsResponse).Topics {
		s.ids[topic.Topic] = topic.TopicID
	}
	s.must(7, build[kmsg.ListOffsetsRequest](q))
}

func (s *side) commitOffsets() {
	for _, group := range lastingNames() {
		s.must(8, offsetCommit(&question{topics: lastingNames(), groups: []string{group}}))
	}
}

func (s *side) populate() {
	s.createTopics(lastingNames()...)
	for kind := range int8(2) {
		s.must(3, &kmsg.FindCoordinatorRequest{CoordinatorKey: "a", CoordinatorType: kind})
	}
	s.commitOffsets()
	for _, name := range lastingNames() {
		q := &question{topics: lastingNames(), transactionalIDs: []string{name}}
		producer := s.must(2, build[kmsg.InitProducerIDRequest](q)).(*kmsg.InitProducerIDResponse)
		add := build[kmsg.AddPartitionsToTxnRequest](q)
		add.ProducerID, add.ProducerEpoch = producer.ProducerID, producer.ProducerEpoch
		s.must(3, add)

		member := func(kind string) *question { return &question{topics: []string{name}, groups: []string{name + kind}} }
		consumer := build[kmsg.ConsumerGroupHeartbeatRequest](member(".consumer"))
		consumer.Topics, consumer.RebalanceTimeoutMillis = []kmsg.ConsumerGroupHeartbeatRequestTopic{}, 1e6
		harness.Eventually(s.t, func() error {
			reply := s.must(1, consumer).(*kmsg.ConsumerGroupHeartbeatResponse)
			if consumer.MemberEpoch = reply.MemberEpoch; reply.Assignment == nil || len(reply.Assignment.Topics) == 0 {
				return fmt.Errorf("%s has no assignment", consumer.Group)
			}
			return nil
		})
		share := build[kmsg.ShareGroupHeartbeatRequest](member(".share"))
		harness.Eventually(s.t, func() error {
			reply := s.must(1, share).(*kmsg.ShareGroupHeartbeatResponse)
			if share.MemberEpoch = reply.MemberEpoch; reply.Assignment == nil || len(reply.Assignment.TopicPartitions) == 0 {
				return fmt.Errorf("%s has no assignment", share.GroupID)
			}
			return nil
		})
		s.must(0, build[kmsg.AlterShareGroupOffsetsRequest](member(".idle")))
		s.must(0, streamsJoin(member(".streams")))
	}
}

// withIDs returns a copy of a request with this side's ids in place of their stand-ins.
func (s *side) withIDs(request kmsg.Request) kmsg.Request {
	body := string(request.AppendTo(nil))
	for topic, id := range s.ids {
		unset := standIn(topic)
		body = strings.ReplaceAll(body, string(unset[:]), string(id[:]))
	}
	ours := kmsg.RequestForKey(request.Key())
	ours.SetVersion(request.GetVersion())
	if err := ours.ReadFrom([]byte(body)); err != nil {
		s.t.Fatal(err)
	}
	return ours
}
