//go:build interop

package interop

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// From Fetch v16 a broker names the new leader's address, in a tag that the gateway blanks. Leaders move until each
// client that speaks those versions has had to read past such a tag.
func nothingIsLostWhileLeadersMove(t *testing.T, s *sharedCluster) {
	forEach(t, allClients(), func(t *testing.T, name string) {
		ns := &namespace{}
		s.serve(t, "", ns)
		flow := startFlow(t, ns, name, "foo")
		for flow.rounds < 3 || ns.traffic().fetchVersion >= 16 && ns.traffic().blankedTags == 0 {
			if flow.rounds == 20 {
				t.Fatal("no Fetch reply had a blanked tag")
			}
			flow.moveLeaderUnderLoad()
		}
		flow.check()
		seen := ns.traffic()
		t.Logf("Fetch v%d, %d blanked tags", seen.fetchVersion, seen.blankedTags)
		if slices.Contains(consumerProtocolClients(), name) && seen.fetchVersion < 16 {
			t.Errorf("the client fetched with v%d, want v16 or later", seen.fetchVersion)
		}
	})
}

// The physical name's length takes two bytes and the logical name's would take one. A streamed reply keeps both.
func paddedLengthsInFetch12AreRead(t *testing.T, s *sharedCluster) {
	forEach(t, []string{java, librdkafka, kafkaPython, saramaGo, franzGo}, func(t *testing.T, name string) {
		ns := &namespace{tapOptions: tapOptions{maxFetch: 12}}
		s.serve(t, "", ns)
		flow := startFlow(t, ns, name, strings.Repeat("n", 120))
		flow.moveLeaderUnderLoad()
		// A reply that is large enough to be streamed.
		large := numbered(strings.Repeat("x", 20_000), 45)
		s.write(t, ns.physical(flow.topic), large)
		flow.consumer.read(values(large))
		if version := ns.traffic().fetchVersion; version != 12 {
			t.Errorf("the client fetched with v%d, want v12", version)
		}
	})
}

// flow is a producer and a consumer on one partition with three replicas.
type flow struct {
	t                  *testing.T
	topic              string
	producer, consumer *client
	rounds             int
	sent, read         []string
}

func startFlow(t *testing.T, ns *namespace, name, topic string) *flow {
	ns.sharedCluster.createTopic(t, ns.physical(topic), 1, 3)
	f := &flow{t: t, topic: topic, producer: ns.connect(t, name), consumer: ns.connect(t, name)}
	f.producer.openOrderedProducer("")
	f.consumer.mustDo(request{Op: "join", Topic: topic, Group: "g"})
	first := numbered("first", 1)
	f.producer.send(topic, first)
	f.consumer.read(values(first))
	f.sent, f.read = values(first), values(first)
	return f
}

func (f *flow) moveLeaderUnderLoad() {
	f.rounds++
	records := numbered(fmt.Sprint("round", f.rounds), 1000)
	during, after := records[:900], records[900:]
	sent, read := make(chan error, 1), make(chan error, 1)
	go func() { sent <- f.producer.trySend(request{Topic: f.topic, Records: during, Chunk: 30, PauseMs: 25}) }()
	go func() {
		polled, err := f.consumer.do(request{Op: "poll", Count: len(records)})
		f.read = append(f.read, polled.Values...)
		read <- err
	}()
	ns := f.producer.ns
	ns.sharedCluster.moveLeader(f.t, ns.physical(f.topic))
	testkit.Must(f.t, <-sent)
	f.producer.send(f.topic, after)
	testkit.Must(f.t, <-read)
	f.sent = append(f.sent, values(records)...)
	testkit.Must(f.t, sameItems(f.read, f.sent))
}

func (f *flow) check() {
	ns := f.producer.ns
	testkit.Must(f.t, sameOrder(f.read, ns.sharedCluster.storedValues(f.t, ns.physical(f.topic))))
}

// moveLeader hands partition 0 to another of its replicas.
func (s *sharedCluster) moveLeader(t *testing.T, topic string) {
	t.Helper()
	partition := func() kadm.PartitionDetail {
		topics, err := s.admin.ListTopics(t.Context(), topic)
		testkit.Must(t, err)
		return topics[topic].Partitions[0]
	}
	next := partition().Leader%3 + 1
	var order kadm.AlterPartitionAssignmentsReq
	order.Assign(topic, 0, []int32{next, next%3 + 1, (next+1)%3 + 1})
	assigned, err := s.admin.AlterPartitionAssignments(t.Context(), order)
	testkit.Must(t, errors.Join(err, assigned.Error()))
	harness.Eventually(t, func() error {
		_, err := s.admin.ElectLeaders(t.Context(), kadm.ElectPreferredReplica, kadm.TopicsSet{topic: {0: {}}})
		if leader := partition().Leader; err == nil && leader != next {
			err = fmt.Errorf("broker %d leads, want %d", leader, next)
		}
		return err
	})
}
