//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// The stored codec matters because older librdkafka, as in kcat, silently stops compressing unless Produce v0 is offered.
func everyAcksAndCodecIsStoredAsSent(t *testing.T, s *sharedCluster) {
	producers := []request{{Acks: "0"}, {Acks: "1"}, {Acks: "all"}}
	for _, codec := range codecs() {
		producers = append(producers, request{Codec: codec, Idempotent: true})
	}
	producers = append(producers, request{Codec: "lz4", Idempotent: true, TransactionalID: "tx"})

	forEach(t, allClients(), func(t *testing.T, name string) {
		ns := &namespace{}
		s.serve(t, "", ns)
		s.createTopic(t, ns.physical("foo"), 3, 1)
		c := ns.connect(t, name)
		sentBy := map[string]request{}
		var sent []string
		for i, producer := range producers {
			// Clients send a batch uncompressed when that is no larger.
			records := numbered(fmt.Sprint(strings.Repeat("x", 400), i), 30)
			for _, value := range values(records) {
				sentBy[value], sent = producer, append(sent, value)
			}
			producer.Op = "producer"
			c.mustDo(producer)
			if producer.TransactionalID != "" {
				c.commitTransaction("foo", records)
			} else {
				c.send("foo", records)
			}
			if producer.Acks == "0" {
				harness.Eventually(t, func() error { return sameItems(s.storedValues(t, ns.physical("foo")), sent) })
			}
		}

		for _, r := range s.stored(t, ns.physical("foo")) {
			want := sentBy[string(r.Value)]
			codec := codecs()[r.Attrs.CompressionType()]
			if want.Codec != "" && codec != want.Codec || want.Idempotent && r.ProducerID < 0 || r.Attrs.IsTransactional() != (want.TransactionalID != "") {
				t.Fatalf("stored with codec %s, producer id %d, transactional %t; sent by %+v", codec, r.ProducerID, r.Attrs.IsTransactional(), want)
			}
		}
		c.mustDo(request{Op: "join", Topic: "foo", Group: "g"})
		c.read(sent)
	})
}

func (c *client) commitTransaction(topic string, records []record) {
	c.t.Helper()
	c.mustDo(request{Op: "begin"})
	c.send(topic, records)
	c.mustDo(request{Op: "commit"})
}

// mixedWriter is a client whose namespace requires keys, and whose acknowledgements come late.
func mixedWriter(t *testing.T, s *sharedCluster, name, transactionalID string) *client {
	ns := &namespace{settings: "policies: [keyed]", tapOptions: tapOptions{produceLag: 30 * time.Millisecond}}
	s.serve(t, "policies: { keyed: { produce: { key: required } } }", ns)

	// The partitions share a leader, so that good and bad batches share requests.
	topic := kmsg.CreateTopicsRequestTopic{Topic: ns.physical("foo"), NumPartitions: -1, ReplicationFactor: -1}
	for partition := range int32(4) {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment,
			kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: partition, Replicas: []int32{1}})
	}
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = append(create.Topics, topic)
	_, err := create.RequestWith(t.Context(), harness.Client(t, s.kafka.Bootstrap()))
	testkit.Must(t, err)
	s.awaitTopic(t, topic.Topic, 4)

	c := ns.connect(t, name)
	c.openOrderedProducer(transactionalID)
	return c
}

// spread makes rounds of one record for each of four partitions.
func spread(label string, rounds int) []record {
	records := numbered(label, 4*rounds)
	for i := range records {
		records[i].Partition = new(int32(i % 4))
	}
	return records
}

// sendGoodBadGood sends a stream without waiting, in which one record of each partition lacks its key. It returns the
// records that were acknowledged.
func (c *client) sendGoodBadGood() (acknowledged []record) {
	records := spread("mixed", 100)
	for partition := range 4 {
		records[4*(20+15*partition)+partition].Key = ""
	}
	outcomes := c.mustDo(request{Op: "send", Topic: "foo", Records: records, Chunk: 4, PauseMs: 10}).Errors
	for i, outcome := range outcomes {
		if outcome != "" {
			continue
		}
		if records[i].Key == "" {
			c.t.Errorf("record %d has no key and was acknowledged", i)
		}
		acknowledged = append(acknowledged, records[i])
	}
	c.t.Logf("%d of %d records were acknowledged", len(acknowledged), len(records))
	return acknowledged
}

// storedInOrder checks that each partition holds just these records, in this order. With inDoubt it may also hold
// others that break no rule.
func (c *client) storedInOrder(records []record, inDoubt bool) {
	c.t.Helper()
	var got, want [4][]string
	for _, r := range records {
		want[*r.Partition] = append(want[*r.Partition], r.Value)
	}
	for _, r := range c.ns.sharedCluster.stored(c.t, c.ns.physical("foo")) {
		if !inDoubt || len(r.Key) == 0 || slices.Contains(want[r.Partition], string(r.Value)) {
			got[r.Partition] = append(got[r.Partition], string(r.Value))
		}
	}
	for partition := range got {
		if err := sameOrder(got[partition], want[partition]); err != nil {
			c.t.Errorf("partition %d: %v", partition, err)
		}
	}
}

func aRefusedBatchLosesNoAcknowledgedRecord(t *testing.T, s *sharedCluster) {
	forEach(t, libraries(), func(t *testing.T, name string) {
		c := mixedWriter(t, s, name, "")
		before, after := spread("before", 5), spread("after", 5)
		c.send("foo", before)
		acknowledged := c.sendGoodBadGood()
		if name == kafkaPython {
			c.openOrderedProducer("") // Any refused batch is fatal to its producer, a broker's own refusal too.
		}
		c.send("foo", after)
		// kafka-python then fails the batches that it has in flight too, though their brokers may store them.
		c.storedInOrder(slices.Concat(before, acknowledged, after), name == kafkaPython)
	})
}

func aRefusedBatchLeavesTransactionsAtomic(t *testing.T, s *sharedCluster) {
	forEach(t, libraries(), func(t *testing.T, name string) {
		c := mixedWriter(t, s, name, "tx")
		before, after := spread("before", 5), spread("after", 5)
		c.commitTransaction("foo", before)

		c.mustDo(request{Op: "begin"})
		committed := c.sendGoodBadGood()
		_, err := c.do(request{Op: "commit"})
		// These two leave it to the application to notice a failed send.
		if commitsAnyway := name == franzGo || name == kafkaJS; commitsAnyway != (err == nil) {
			t.Errorf("committing after a refusal: got error %v, want success: %t", err, commitsAnyway)
		}
		if err != nil {
			committed = nil
		}
		// Both exceptions hold without a gateway too, when a broker refuses a batch: kafka-python cannot always abort,
		// and it and librdkafka keep the gap in their sequence numbers, which fails their next transaction.
		if err != nil && name != kafkaPython {
			c.mustDo(request{Op: "abort"})
		}
		if name == kafkaPython || name == librdkafka {
			c.openOrderedProducer("tx")
		}

		c.commitTransaction("foo", after)
		c.storedInOrder(slices.Concat(before, committed, after), false)
	})
}
