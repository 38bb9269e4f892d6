//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// defaultHash is how the client places keys unless it is told otherwise.
func defaultHash(name string) string {
	switch name {
	case librdkafka, kcat:
		return "crc32"
	case saramaGo:
		return "fnv1a"
	}
	return "murmur2"
}

func placedBy(t *testing.T, s *sharedCluster, hash string) (*namespace, *harness.Gateway) {
	ns := &namespace{settings: "policies: [placed]"}
	return ns, s.serve(t, fmt.Sprintf("policies: { placed: { produce: { partitioner: %s } } }", hash), ns)
}

func murmur2RefusesOtherPartitioners(t *testing.T, s *sharedCluster) {
	forEach(t, allClients(), func(t *testing.T, name string) {
		ns, gateway := placedBy(t, s, "murmur2")
		s.createTopic(t, ns.physical("foo"), 6, 1)
		c := ns.connect(t, name)
		var settings map[string]string

		if defaultHash(name) != "murmur2" {
			for _, codec := range codecs() {
				c.mustDo(request{Op: "producer", Codec: codec})
				if err := c.trySend(request{Topic: "foo", Records: numbered("misplaced", 1000)}); !isPolicyViolation(err) {
					t.Fatalf("with %s: got %v, want a policy violation", codec, err)
				}
			}
			remedy := "murmur2_random"
			if name == saramaGo {
				remedy = "NewMurmur2Partitioner"
			}
			gateway.AwaitOutput(t, remedy)
			settings = map[string]string{"partitioner": remedy}
		}

		s.createTopic(t, ns.physical("bar"), 6, 1)
		var sent []record
		for _, codec := range codecs() {
			records := numbered(codec, 1000)
			c.mustDo(request{Op: "producer", Codec: codec, Configs: settings})
			c.send("bar", records)
			sent = append(sent, records...)
		}
		testkit.Must(t, sameItems(s.storedValues(t, ns.physical("bar")), values(sent)))
	})
}

// The gateway's rule does the comparing: it refuses a batch if it would have put any of the keys elsewhere.
func eachHashAgreesWithItsClients(t *testing.T, s *sharedCluster) {
	records := numbered("value", 10_000)
	for i := range records {
		// Every length of the hash's tail, and bytes with the sign bit set.
		records[i].Key += strings.Repeat("é", i%3) + strings.Repeat("k", i%5)
	}
	forEach(t, allClients(), func(t *testing.T, name string) {
		ns, _ := placedBy(t, s, defaultHash(name))
		s.createTopic(t, ns.physical("foo"), 7, 1)
		c := ns.connect(t, name)
		c.mustDo(request{Op: "producer"})
		c.send("foo", records)
		testkit.Must(t, sameItems(s.storedValues(t, ns.physical("foo")), values(records)))

		c.mustDo(request{Op: "producer", Configs: c.manualPartitions()})
		misplaced := s.stored(t, ns.physical("foo"))[0]
		elsewhere := record{Key: string(misplaced.Key), Value: "misplaced", Partition: new((misplaced.Partition + 1) % 7)}
		if err := c.trySend(request{Topic: "foo", Records: []record{elsewhere}}); !isPolicyViolation(err) {
			t.Fatalf("a key in the next partition: got %v, want a policy violation", err)
		}
	})
}

// The topic grows directly on the brokers, while one producer keeps the old count and another learns the new.
func growthRefusesNoCorrectProducer(t *testing.T, s *sharedCluster) {
	ns, _ := placedBy(t, s, "murmur2")
	topic := ns.physical("foo")
	s.createTopic(t, topic, 3, 1)
	stale, eager := ns.connect(t, java), ns.connect(t, librdkafka)
	stale.mustDo(request{Op: "producer", Idempotent: true})
	eager.mustDo(request{Op: "producer", Idempotent: true, Configs: map[string]string{
		"partitioner": "murmur2_random", "topic.metadata.refresh.interval.ms": "100", "metadata.max.age.ms": "60000",
	}})
	records := numbered("value", 1000)
	stale.send("foo", records)
	eager.send("foo", records)

	load := request{Topic: "foo", Records: records, Chunk: 10, PauseMs: 20}
	outcomes := make(chan error, 2)
	for _, c := range []*client{stale, eager} {
		go func() { outcomes <- c.trySend(load) }()
	}
	grown, err := s.admin.UpdatePartitions(t.Context(), 6, topic)
	testkit.Must(t, err)
	testkit.Must(t, grown.Error())
	s.awaitTopic(t, topic, 6)
	testkit.Must(t, <-outcomes)
	testkit.Must(t, <-outcomes)

	fresh := ns.connect(t, franzGo)
	fresh.mustDo(request{Op: "producer", Idempotent: true})
	fresh.send("foo", records)
	stale.send("foo", records)
	testkit.Must(t, sameItems(s.storedValues(t, topic), slices.Repeat(values(records), 6)))
}
