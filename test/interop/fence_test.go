//go:build interop

package interop

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// awaitFenced waits until a fence has gone on turning an API's requests back for a second or so. The log has up to two
// lines for them each second.
func awaitFenced(t *testing.T, gateway *harness.Gateway, api string) {
	t.Helper()
	line, start := regexp.MustCompile(`(?m)^.*\b`+api+`\b.*namespace\.fence`), len(gateway.Log())
	harness.Eventually(t, func() error {
		if len(line.FindAllString(gateway.Log()[start:], -1)) < 3 {
			return fmt.Errorf("the fence has turned back too few %s requests", api)
		}
		return nil
	})
}

func clientsWaitAtAFenceAndGoOn(t *testing.T, s *sharedCluster) {
	forEach(t, []string{java, librdkafka, franzGo}, func(t *testing.T, name string) {
		ns := &namespace{settings: "fence: none"}
		gateway := s.serve(t, "", ns)
		s.createTopic(t, ns.physical("orders"), 1, 1)
		producer, consumer := ns.connect(t, name), ns.connect(t, name)
		producer.openOrderedProducer("")
		consumer.mustDo(request{Op: "join", Topic: "orders", Group: "g"})
		all := numbered("first", 10)
		producer.send("orders", all)
		consumer.read(values(all))

		for _, fence := range []string{"writes", "all"} {
			gateway.EditConfig(t, "fence: none", "fence: "+fence)
			records, sent, read := numbered(fence, 600), make(chan error, 1), make(chan error, 1)
			go func() { sent <- producer.trySend(request{Topic: "orders", Records: records, Chunk: 5, PauseMs: 25}) }()
			go func() {
				polled, err := consumer.do(request{Op: "poll", Count: len(records)})
				read <- errors.Join(err, sameOrder(polled.Values, values(records)))
			}()
			awaitFenced(t, gateway, "Produce")
			if fence == "all" {
				awaitFenced(t, gateway, "Fetch")
			}
			testkit.Must(t, sameOrder(s.storedValues(t, ns.physical("orders")), values(all)))
			gateway.EditConfig(t, "fence: "+fence, "fence: none")
			testkit.Must(t, errors.Join(<-sent, <-read))
			all = append(all, records...)
		}
		testkit.Must(t, sameOrder(s.storedValues(t, ns.physical("orders")), values(all)))
	})
}

// It follows the steps of docs/guides/move-a-team.md.
func aTeamMovesToAnotherCluster(t *testing.T, old *sharedCluster) {
	next := startSharedCluster(t, harness.KafkaOptions{})
	ns := &namespace{bootstrap: harness.ListenAddress(t)}
	tenant := old.tenant()
	topic, group := tenant+"-orders", tenant+"-g"
	gateway := harness.StartGateway(t, harness.GatewayOptions{Binary: old.binary, Config: fmt.Sprintf(`
clusters:
  old: { bootstrap: %q, patterns: &patterns { topic: "{tenant}-{topic}" } }
  new: { bootstrap: %q, patterns: *patterns }
namespaces: { team: { tenant: %s, cluster: old, fence: none } }
listeners: [{ address: %q, namespace: team }]`, old.kafka.Bootstrap(), next.kafka.Bootstrap(), tenant, ns.bootstrap)})
	old.createTopic(t, topic, 1, 1)
	next.createTopic(t, topic, 1, 1)

	// The team is at work. The transaction's marker makes the two clusters' offsets differ.
	consumer, transactional := ns.connect(t, franzGo), ns.connect(t, franzGo)
	first, open, last := numbered("first", 10), numbered("open", 10), numbered("last", 10)
	transactional.openOrderedProducer("tx")
	transactional.commitTransaction("orders", first)
	consumer.mustDo(request{Op: "join", Topic: "orders", Group: "g"})
	consumer.read(values(first))
	stopProducer := produceSteadily(t, ns.bootstrap, "orders")
	m := startMirror(t, old, next, topic)
	m.catchUp()
	transactional.mustDo(request{Op: "begin"})
	transactional.send("orders", open)

	gateway.EditConfig(t, "fence: none", "fence: writes")
	awaitFenced(t, gateway, "Produce")
	transactional.mustDo(request{Op: "commit"})
	m.catchUp()
	acknowledged := stopProducer()
	consumer.mustDo(request{Op: "leave"})
	m.copyOffset(group)
	gateway.EditConfig(t, "cluster: old", "cluster: new")
	gateway.EditConfig(t, "fence: writes", "fence: none")

	restarted := ns.connect(t, franzGo)
	restarted.openOrderedProducer("tx")
	restarted.commitTransaction("orders", last)
	unread := slices.Concat(acknowledged, values(open), values(last))
	restarted.mustDo(request{Op: "join", Topic: "orders", Group: "g"})
	restarted.read(unread)
	testkit.Must(t, sameItems(next.storedValues(t, topic), slices.Concat(values(first), unread)))
	testkit.Must(t, sameOrder(next.storedValues(t, topic), slices.Concat(old.storedValues(t, topic), values(last))))
	if len(acknowledged) == 0 {
		t.Error("the steady producer wrote nothing")
	}
}

// produceSteadily writes one record after another until stop, which returns the values that were acknowledged.
func produceSteadily(t *testing.T, bootstrap, topic string) (stop func() []string) {
	producer, acknowledged := harness.Client(t, bootstrap), make(chan []string, 1)
	go func() {
		var done []string
		for {
			value := fmt.Sprint("steady-", len(done))
			if producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr() != nil {
				acknowledged <- done
				return
			}
			done = append(done, value)
		}
	}()
	return func() []string {
		producer.Close()
		return <-acknowledged
	}
}

// mirror copies the committed records of a topic that has one partition, directly from cluster to cluster.
type mirror struct {
	t              *testing.T
	from, to       *sharedCluster
	topic          string
	reader, writer *kgo.Client
	next           int64   // the offset to read next
	copied         []int64 // the old offset of each record, by its new one
}

func startMirror(t *testing.T, from, to *sharedCluster, topic string) *mirror {
	return &mirror{
		t: t, from: from, to: to, topic: topic, writer: harness.Client(t, to.kafka.Bootstrap()),
		reader: harness.Client(t, from.kafka.Bootstrap(), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
			kgo.KeepControlRecords(), kgo.FetchMaxWait(fetchWait)),
	}
}

// catchUp copies up to the present end offset, and so waits for the transactions that are open.
func (m *mirror) catchUp() {
	ends, err := m.from.admin.ListEndOffsets(m.t.Context(), m.topic)
	testkit.Must(m.t, errors.Join(err, ends.Error()))
	for m.next < ends[m.topic][0].Offset {
		fetches := m.reader.PollFetches(m.t.Context())
		testkit.Must(m.t, fetches.Err())
		var copies []*kgo.Record
		for r := range fetches.RecordsAll() {
			m.next = r.Offset + 1
			if !r.Attrs.IsControl() {
				copies, m.copied = append(copies, &kgo.Record{Topic: m.topic, Key: r.Key, Value: r.Value}), append(m.copied, r.Offset)
			}
		}
		testkit.Must(m.t, m.writer.ProduceSync(m.t.Context(), copies...).FirstErr())
	}
}

// copyOffset commits on the new cluster the offset of the first record that the group has not read.
func (m *mirror) copyOffset(group string) {
	committed, err := committedOffsets(m.t.Context(), m.from.admin, group)
	testkit.Must(m.t, err)
	translated, _ := slices.BinarySearch(m.copied, committed[m.topic])
	offsets := kadm.Offsets{}
	offsets.AddOffset(m.topic, 0, int64(translated), -1)
	harness.Eventually(m.t, func() error { return m.to.admin.CommitAllOffsets(m.t.Context(), group, offsets) })
}
