package activity

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func settings(bootstrap string) string {
	return fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" }, store: {} } }
namespaces: { "{tenant}": { tenant: [a, b] } }
listeners: [{ $LISTEN_a, namespace: a }, { $LISTEN_b, namespace: b }]`, bootstrap)
}

// useOf returns what a client id has done of one action, over all its addresses and software.
func useOf(s activity.Summary, id string, operation access.Operation, kind access.ResourceType, name string) (use activity.Use, software string) {
	for _, c := range s.Clients {
		i := slices.IndexFunc(c.Uses, func(u activity.Use) bool {
			return u.Action == activity.Action{Operation: operation, Type: kind, Name: name}
		})
		if c.ID == id && i >= 0 {
			return c.Uses[i], c.Software
		}
	}
	return use, ""
}

func TestActivityIsMergedOverReplicasAndOutlivesThem(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a-orders", "b-orders"))
	first, second := rig.StartGateway(t, settings(kafka.Bootstrap())), rig.StartGateway(t, settings(kafka.Bootstrap()))
	const size = 10_000
	for _, g := range []*rig.Gateway{first, second} {
		producer := rig.Client(t, g.Address("a"), kgo.ClientID("writer"), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.SoftwareNameAndVersion("shop", "1.2"))
		testkit.Must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: make([]byte, size)}).FirstErr())
		producer.Close()
	}
	consumer := rig.Client(t, first.Address("a"), kgo.ClientID("reader"), kgo.ConsumerGroup("mailer"), kgo.ConsumeTopics("orders"))
	for records := 0; records < 2; {
		records += consumer.PollFetches(t.Context()).NumRecords()
	}
	consumer.Close()
	first.Stop()

	testkit.Eventually(t, func() error {
		s := second.Activity("a")
		written, software := useOf(s, "writer", access.Write, access.Topic, "orders")
		read, _ := useOf(s, "reader", access.Read, access.Topic, "orders")
		joined, _ := useOf(s, "reader", access.Read, access.Group, "mailer")
		if written.Bytes/size != 2 || read.Bytes != written.Bytes || software != "shop" || joined.Last.IsZero() || s.AsOf.IsZero() ||
			s.Days[len(s.Days)-1].Out < 2*size {
			return fmt.Errorf("activity: %+v", s)
		}
		return nil
	})
	if s := second.Activity("b"); len(s.Clients) > 0 {
		t.Errorf("the neighbour has %+v", s.Clients)
	}
}

func TestAnIdleConsumerCountsAsReading(t *testing.T) {
	rig.InMemory(t, func(t *testing.T, n *rig.Network) {
		stub := n.StartStub(t, nil, 0, "orders")
		stub.Handle(kmsg.Fetch, func(_ rig.Request, reply kmsg.Response) bool {
			reply.(*kmsg.FetchResponse).SessionID = 7
			return true
		})
		g := n.StartGateway(t, `
clusters: { main: { bootstrap: "`+stub.Address()+`" } }
admin: { address: "127.0.0.1:$PORT_admin", activity: true }
listeners: [{ $LISTEN_a }]`)
		client, open := g.Dial("a"), rig.Fetch("orders", 100)
		open.SessionEpoch = 0
		rig.Ask[*kmsg.FetchResponse](client, open)
		time.Sleep(time.Minute)
		idle := kmsg.NewPtrFetchRequest()
		idle.Version, idle.SessionID, idle.SessionEpoch = open.Version, 7, 1
		rig.Ask[*kmsg.FetchResponse](client, idle)
		synctest.Wait()
		s := g.Activity("default")
		if read, _ := useOf(s, rig.RawClientID, access.Read, access.Topic, "orders"); read.Last.Sub(read.First) != time.Minute || !s.AsOf.IsZero() {
			t.Errorf("activity: %+v", s)
		}
	})
}

func TestWhatARuleRefusesIsNoUse(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a-keyed", "a-open", "b-prices"))
	g := rig.StartGateway(t, `
clusters: { main: { bootstrap: "`+kafka.Bootstrap()+`", patterns: { topic: "{tenant}-{topic}" } } }
namespaces:
  a: { tenant: a, policies: p, borrows: { prices: { from: b, topic: prices } } }
  b: { tenant: b, shares: { prices: { with: a } } }
policies: { p: { topics: keyed, delete: deny, produce: { key: required } } }
admin: { address: "127.0.0.1:$PORT_admin", activity: true }
listeners: [{ $LISTEN_a, namespace: a }, { $LISTEN_b, namespace: b }]`)
	for topic, passes := range map[string]bool{"keyed": false, "prices": false, "open": true} {
		client := rig.Client(t, g.Address("a"), kgo.TransactionalID(topic), kgo.MaxVersions(kversion.V3_7_0()))
		testkit.Must(t, client.BeginTransaction())
		if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).FirstErr(); (err == nil) != passes {
			t.Fatalf("a write to %s ended with %v", topic, err)
		}
	}
	if _, err := kadm.NewClient(rig.Client(t, g.Address("a"))).DeleteTopic(t.Context(), "keyed"); err == nil {
		t.Fatal("the topic was deleted")
	}
	var done []string
	for _, c := range g.Activity("a").Clients {
		for _, use := range c.Uses {
			if use.Type == access.Topic && use.Operation != access.Describe {
				done = append(done, access.Word(use.Operation)+" "+use.Name)
			}
		}
	}
	if !slices.Equal(done, []string{"write open"}) {
		t.Errorf("the uses are %q", done)
	}
}
