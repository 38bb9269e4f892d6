//go:build interop

package interop

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// The client libraries, as they appear in the names of tests.
const (
	java        = "java"
	librdkafka  = "librdkafka"
	kcat        = "kcat"
	kafkaPython = "kafka-python"
	kafkaJS     = "kafkajs"
	saramaGo    = "sarama"
	franzGo     = "franz-go"
)

// fetchWait keeps clients whose defaults are seconds from slowing the suite.
const fetchWait = 250 * time.Millisecond

func allClients() []string {
	return []string{java, librdkafka, kcat, kafkaPython, kafkaJS, saramaGo, franzGo}
}

// libraries leaves out kcat, which holds no producer or consumer from one step to the next.
func libraries() []string {
	return slices.DeleteFunc(allClients(), func(name string) bool { return name == kcat })
}

// consumerProtocolClients speak KIP-848.
func consumerProtocolClients() []string { return []string{java, librdkafka, franzGo} }

// codecs are in the order of their number in a batch's attributes.
func codecs() []string { return []string{"none", "gzip", "snappy", "lz4", "zstd"} }

// forEach runs test once for each name, in parallel.
func forEach(t *testing.T, names []string, test func(t *testing.T, name string)) {
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}

// client is a driver connected to one namespace, whose steps have to succeed unless they go through do.
type client struct {
	driver
	t    *testing.T
	name string
	ns   *namespace
}

func (ns *namespace) connect(t *testing.T, name string) *client {
	c := &client{t: t, name: name, ns: ns}
	start := func(command harness.Command) driver {
		command.Name = name
		return &remote{t: t, process: command.Start(t)}
	}
	switch name {
	case java:
		c.driver = start(javaProgram(t, "Driver", ns.bootstrap))
	case librdkafka:
		c.driver = start(harness.Python(t, "testdata/librdkafka_driver.py", ns.bootstrap))
	case kafkaPython:
		c.driver = start(harness.Python(t, "testdata/kafka_python_driver.py", ns.bootstrap))
	case kafkaJS:
		c.driver = start(harness.Node(t, "testdata/kafkajs_driver.js", ns.bootstrap))
	case kcat:
		c.driver = startKcat(t, ns.bootstrap)
	case saramaGo:
		c.driver = startSarama(t, ns.bootstrap)
	case franzGo:
		c.driver = startFranz(t, ns.bootstrap)
	default:
		t.Fatalf("no driver for %s", name)
	}
	return c
}

func javaProgram(t *testing.T, args ...string) harness.Command {
	return harness.Kafka4.Program(t, "testdata/java", args...)
}

// mustDo carries out a request, and ends the test if it fails.
func (c *client) mustDo(r request) reply {
	c.t.Helper()
	result, err := c.do(r)
	if err != nil {
		c.t.Fatalf("%s: %s %s%s: %v", c.name, r.Op, r.Topic, r.Group, err)
	}
	return result
}

// await repeats a question until check accepts the reply, since a change reaches the brokers one by one.
func (c *client) await(r request, check func(reply) error) {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		result, err := c.do(r)
		if err == nil {
			err = check(result)
		}
		if err != nil {
			return fmt.Errorf("%s: %s %s%s: %w", c.name, r.Op, r.Topic, r.Group, err)
		}
		return nil
	})
}

func (c *client) awaitNames(r request, want ...string) {
	c.t.Helper()
	c.await(r, func(got reply) error { return sameItems(slices.Compact(slices.Sorted(slices.Values(got.Names))), want) })
}

// trySend returns the error of the first record that was not acknowledged.
func (c *client) trySend(r request) error {
	r.Op = "send"
	result, err := c.do(r)
	if err != nil {
		return err
	}
	for _, text := range result.Errors {
		if text != "" {
			return errors.New(text)
		}
	}
	return nil
}

func (c *client) send(topic string, records []record) {
	c.t.Helper()
	if err := c.trySend(request{Topic: topic, Records: records}); err != nil {
		c.t.Fatalf("%s: sending to %s: %v", c.name, topic, err)
	}
}

// read polls for as many values as it wants, and has to get just those.
func (c *client) read(want []string) {
	c.t.Helper()
	if err := sameItems(c.mustDo(request{Op: "poll", Count: len(want)}).Values, want); err != nil {
		c.t.Fatalf("%s: reading: %v", c.name, err)
	}
}

// manualPartitions is the producer setting that makes the client honour a record's partition, if it needs one.
func (c *client) manualPartitions() map[string]string {
	if c.name == franzGo || c.name == saramaGo {
		return map[string]string{"partitioner": "manual"}
	}
	return nil
}

// openOrderedProducer opens an idempotent producer that keeps each record's partition and the order of the records.
func (c *client) openOrderedProducer(transactionalID string) {
	c.t.Helper()
	settings := c.manualPartitions()
	if c.name == kafkaJS {
		// With or without a gateway, its concurrent sends overtake each other.
		settings = map[string]string{"sends": "serial"}
	}
	c.mustDo(request{Op: "producer", Idempotent: true, TransactionalID: transactionalID, Configs: settings})
}

// numbered makes n records with distinct keys, whose values start with label.
func numbered(label string, n int) []record {
	records := make([]record, n)
	for i := range records {
		records[i] = record{Key: fmt.Sprintf("key-%d", i), Value: fmt.Sprintf("%s-%d", label, i)}
	}
	return records
}

func values(records []record) []string {
	var all []string
	for _, r := range records {
		all = append(all, r.Value)
	}
	return all
}

func sameItems(got, want []string) error {
	return sameOrder(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func sameOrder(got, want []string) error {
	if slices.Equal(got, want) {
		return nil
	}
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	return fmt.Errorf("got %d items and want %d; from item %d on, got %.60q and want %.60q",
		len(got), len(want), i, got[i:min(i+8, len(got))], want[i:min(i+8, len(want))])
}
