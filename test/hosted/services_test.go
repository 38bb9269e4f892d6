package hosted

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/preflight"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// service is a gateway in front of a stand-in.
type service struct {
	*rig.Gateway
	t      *testing.T
	ctx    context.Context
	kafka  rig.Kafka
	config string
	admin  *kadm.Client
}

func serve(t *testing.T, p profile, policy string) *service {
	kafka, config := p.start(t)
	config += `
namespaces: { acme: { tenant: acme, patterns: { topic: "{tenant}.{topic}" }, policies: [house] } }
listeners: [{ address: "127.0.0.1:$PORT_a", namespace: acme, broker_ports: { auto: $PORT_a+1-$PORT_a+8 } }]
policies: { house: { ` + policy + ` } }`
	g := rig.StartGateway(t, config)
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Timeout)
	t.Cleanup(cancel)
	return &service{Gateway: g, t: t, ctx: ctx, kafka: kafka, config: config, admin: kadm.NewClient(rig.Client(t, g.Address("a")))}
}

// wantCreation creates a topic with at most one config, as KEY=VALUE.
func (s *service) wantCreation(want error, topic string, partitions int32, config string) {
	s.t.Helper()
	configs := map[string]*string{}
	if key, value, given := strings.Cut(config, "="); given {
		configs[key] = &value
	}
	if created, err := s.admin.CreateTopic(s.ctx, partitions, -1, configs, topic); !errors.Is(err, want) {
		s.t.Fatalf("creating %s: got %v (%s), want %v", topic, err, created.ErrMessage, want)
	}
}

func (s *service) wantRetention(want error, topic, retention string) {
	s.t.Helper()
	altered, err := s.admin.AlterTopicConfigs(s.ctx, []kadm.AlterConfig{{Name: "retention.ms", Value: &retention}}, topic)
	testkit.Must(s.t, err)
	if !errors.Is(altered[0].Err, want) {
		s.t.Errorf("a retention of %s: got %v, want %v", retention, altered[0].Err, want)
	}
}

func (s *service) findings(level preflight.Level) (found []string) {
	preflight.Run(s.ctx, snapshot.Open((*snapshot.Sealed)(s.Parse(s.config))), func(f preflight.Finding) {
		if f.Level == level {
			found = append(found, f.String())
		}
	})
	return found
}

const bounds = `partitions: { max: 4 }, configs: { retention.ms: { max: 30d } }`

func TestEachDocumentedConfigServesItsStandIn(t *testing.T) {
	const records = 200
	for name, p := range profiles() {
		t.Run(name, func(t *testing.T) {
			s := serve(t, p, bounds)
			if failed := s.findings(preflight.Failed); failed != nil {
				t.Errorf("check --connect: %q", failed)
			}
			s.wantCreation(nil, "orders", 3, "")
			s.wantCreation(kerr.PolicyViolation, "wide", 5, "")
			s.wantCreation(kerr.PolicyViolation, "endless", 1, "retention.ms=-1")
			s.wantRetention(nil, "orders", "86400000")
			s.wantRetention(kerr.PolicyViolation, "orders", "-1")
			if s.kafka.TopicInfo("acme.orders") == nil {
				t.Fatal("the topic is not under its physical name")
			}

			for _, acks := range []kgo.Acks{kgo.AllISRAcks(), kgo.NoAck()} {
				producer := rig.Client(t, s.Address("a"), kgo.RequiredAcks(acks), kgo.DisableIdempotentWrite())
				for i := range records / 2 {
					testkit.Must(t, producer.ProduceSync(s.ctx, &kgo.Record{Topic: "orders", Key: []byte(strconv.Itoa(i))}).FirstErr())
				}
			}
			consumer := rig.Client(t, s.Address("a"), kgo.ConsumerGroup("mailer"), kgo.ConsumeTopics("orders"))
			for read := 0; read < records; {
				fetches := consumer.PollFetches(s.ctx)
				testkit.Must(t, fetches.Err())
				read += fetches.NumRecords()
			}
			testkit.Must(t, consumer.CommitUncommittedOffsets(s.ctx))
			if closes := s.Closes(event.BadReply); closes > 0 {
				t.Errorf("%d connections were closed for a bad reply", closes)
			}
		})
	}
}

func TestAnAnswerToAcksZeroIsNotTakenForTheNextRequests(t *testing.T) {
	// An unknown partition count sends the first Produce down the control lane.
	for lane, policy := range map[string]string{"data": bounds, "control": "produce: { partitioner: murmur2 }"} {
		t.Run(lane, func(t *testing.T) {
			s := serve(t, profiles()["Event Hubs"], policy)
			testkit.Must(t, s.kafka.CreateTopic("acme.orders", 1, nil))
			client := rig.Dial(t, s.BrokerAddress("a", s.kafka.LeaderFor("acme.orders", 0)))
			produce := func(acks int16) *kmsg.ProduceRequest {
				partition := kmsg.ProduceRequestTopicPartition{Records: recordtest.Plain().Batch(kmsg.Record{Key: []byte("k")})}
				return &kmsg.ProduceRequest{Version: 7, Acks: acks, Topics: []kmsg.ProduceRequestTopic{
					{Topic: "orders", Partitions: []kmsg.ProduceRequestTopicPartition{partition}},
				}}
			}
			for round := range int64(5) {
				client.Send(produce(0), produce(0), produce(1))
				if got := client.Receive().(*kmsg.ProduceResponse).Topics[0].Partitions[0]; got.ErrorCode != 0 || got.BaseOffset != 3*round+2 {
					t.Fatalf("round %d: got error %d and offset %d", round, got.ErrorCode, got.BaseOffset)
				}
			}
		})
	}
}

func TestDefaultsThatOnlyTheControllerTellsAreJudged(t *testing.T) {
	for _, name := range []string{"Redpanda", "MSK Serverless"} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, profiles()[name], `partitions: { max: 4 }, configs: { cleanup.policy: { one_of: [compact] } }`)
			s.wantCreation(kerr.PolicyViolation, "log", -1, "")
			s.wantCreation(nil, "table", -1, "cleanup.policy=compact")
			if warnings := s.findings(preflight.Warning); warnings != nil {
				t.Errorf("check --connect: %q", warnings)
			}
		})
	}
}

func TestWhereNoDefaultIsToldABoundedCountMustBeStated(t *testing.T) {
	s := serve(t, profiles()["Event Hubs"], bounds)
	s.wantCreation(kerr.PolicyViolation, "orders", -1, "")
	if warnings := s.findings(preflight.Warning); len(warnings) != 1 || !strings.Contains(warnings[0], "default plan") {
		t.Errorf("check --connect: %q", warnings)
	}
}

func TestAnAnswerFromTheWrongBrokerIsNotTakenForAServiceWithoutDefaults(t *testing.T) {
	p := profiles()["Google"]
	p.habits = []habit{describesBrokers(kerr.InvalidRequest.Code, "Unexpected broker id, expected 2 or empty string, but received 1", nil)}
	serve(t, p, bounds).wantCreation(kerr.RequestTimedOut, "orders", 1, "")
}

func TestBrokersThatGetNewIDsAreServed(t *testing.T) {
	s := serve(t, profiles()["Aiven"], bounds)
	s.wantCreation(nil, "orders", 3, "")
	for i := range int32(2) {
		_, _, err := s.kafka.AddNode(1005+i, 0)
		testkit.Must(t, err)
		testkit.Must(t, s.kafka.RemoveNode(1003+i))
	}
	testkit.Must(t, s.kafka.MoveTopicPartition("acme.orders", 0, 1005))
	producer := rig.Client(t, s.Address("a"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	testkit.Must(t, producer.ProduceSync(s.ctx, &kgo.Record{Topic: "orders"}).FirstErr())
}
