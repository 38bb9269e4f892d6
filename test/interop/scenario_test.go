//go:build interop

package interop

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// Two tenants take each step together, so that their consumers are in the group "g", and their transactions "tx" are
// open, at the same time. Each has its own sizes and values, which the other would notice.
func twoNamespacesUseTheSameNames(t *testing.T, s *sharedCluster) {
	forEach(t, allClients(), func(t *testing.T, name string) {
		a, b := &namespace{}, &namespace{}
		s.serve(t, "", a, b)
		both := []*tenant{
			{client: a.connect(t, name), partitions: 3, records: numbered("a", 30)},
			{client: b.connect(t, name), partitions: 4, records: numbered("b", 40)},
		}
		together := func(steps ...func(*tenant)) {
			for _, step := range steps {
				for _, each := range both {
					step(each)
				}
			}
		}

		together((*tenant).createAndAlter, (*tenant).produce, (*tenant).consume, (*tenant).inspectGroup, (*tenant).leave)
		if s.kafka.Version == harness.Kafka4 && slices.Contains(consumerProtocolClients(), name) {
			together(func(c *tenant) { c.protocol = "consumer" }, (*tenant).consume, (*tenant).inspectGroup, (*tenant).leave)
		}
		together((*tenant).beginCopy, (*tenant).commitCopy)

		both[0].mustDo(request{Op: "delete", Topic: "foo"})
		both[0].awaitNames(request{Op: "topics"}, "copy")
		both[1].awaitNames(request{Op: "topics"}, "copy", "foo")
		testkit.Must(t, sameItems(s.storedValues(t, b.physical("foo")), values(both[1].records)))
	})
}

type tenant struct {
	*client
	partitions int32
	records    []record
	protocol   string
}

func (c *tenant) createAndAlter() {
	retention := strconv.Itoa(3_600_000 * int(c.partitions))
	c.mustDo(request{Op: "create", Topic: "copy", Partitions: 1})
	c.mustDo(request{Op: "create", Topic: "foo", Partitions: 2, Configs: map[string]string{"retention.ms": "1000000"}})
	c.ns.sharedCluster.awaitTopic(c.t, c.ns.physical("foo"), 2)
	c.mustDo(request{Op: "alter", Topic: "foo", Configs: map[string]string{"retention.ms": retention}})
	c.mustDo(request{Op: "grow", Topic: "foo", Partitions: c.partitions})
	c.ns.sharedCluster.awaitTopic(c.t, c.ns.physical("foo"), int(c.partitions))
	c.await(request{Op: "describe", Topic: "foo"}, func(got reply) error {
		if got.Partitions != int(c.partitions) || got.Retention != retention {
			return fmt.Errorf("%d partitions and retention.ms %s, want %d and %s", got.Partitions, got.Retention, c.partitions, retention)
		}
		return nil
	})
}

func (c *tenant) produce() {
	c.mustDo(request{Op: "producer"})
	c.send("foo", c.records)
	testkit.Must(c.t, sameItems(c.ns.sharedCluster.storedValues(c.t, c.ns.physical("foo")), values(c.records)))
}

func (c *tenant) consume() {
	c.mustDo(request{Op: "join", Topic: "foo", Group: "g", Protocol: c.protocol})
	c.read(values(c.records))
}

func (c *tenant) inspectGroup() {
	t, direct := c.t, c.ns.sharedCluster
	c.awaitNames(request{Op: "groups"}, "g")
	c.await(request{Op: "offsets", Group: "g"}, func(got reply) error { return onlyOffsets(got.Offsets, "foo", len(c.records)) })
	direct.awaitOffsets(t, c.ns.physical("g"), c.ns.physical("foo"), len(c.records))
	if c.name == kcat {
		return
	}
	c.awaitNames(request{Op: "assigned", Group: "g", Protocol: c.protocol}, "foo")

	// The broker reads the members' subscriptions. Unless it finds the physical name there, it lets a live group's
	// offsets be deleted or expire, and lag tools list each partition twice.
	direct.connect(t).awaitNames(request{Op: "assigned", Group: c.ns.physical("g"), Protocol: c.protocol}, c.ns.physical("foo"))
	deleted, err := kadm.NewClient(harness.Client(t, c.ns.bootstrap)).DeleteOffsets(t.Context(), "g", kadm.TopicsSet{"foo": {0: {}}})
	testkit.Must(t, err)
	if got := deleted["foo"][0]; !errors.Is(got, kerr.GroupSubscribedToTopic) {
		t.Fatalf("deleting a live group's offset: got %v, want GROUP_SUBSCRIBED_TO_TOPIC", got)
	}
}

func (c *tenant) leave() {
	c.mustDo(request{Op: "leave"})
	c.await(request{Op: "delete_group", Group: "g"}, func(reply) error { return nil })
	c.awaitNames(request{Op: "groups"})
}

func (c *tenant) beginCopy() {
	c.mustDo(request{Op: "producer", Idempotent: true, TransactionalID: "tx"})
	c.mustDo(request{Op: "join", Topic: "foo", Group: "g", Protocol: c.protocol, TransactionalID: "tx"})
	c.mustDo(request{Op: "begin"})
	c.read(values(c.records))
	c.send("copy", c.records)
	if c.name != kcat {
		c.mustDo(request{Op: "send_offsets"})
	}
}

func (c *tenant) commitCopy() {
	t, direct := c.t, c.ns.sharedCluster
	c.mustDo(request{Op: "commit"})
	c.mustDo(request{Op: "leave"})
	testkit.Must(t, sameItems(direct.storedValues(t, c.ns.physical("copy")), values(c.records)))
	direct.awaitOffsets(t, c.ns.physical("g"), c.ns.physical("foo"), len(c.records))

	described, err := direct.admin.DescribeTransactions(t.Context(), c.ns.physical("tx"))
	testkit.Must(t, err)
	if onBroker, err := described.On(c.ns.physical("tx"), nil); err != nil || onBroker.Err != nil {
		t.Fatalf("the broker has no transactional id %s: %v", c.ns.physical("tx"), errors.Join(err, onBroker.Err))
	}
	list := kmsg.NewPtrListTransactionsRequest()
	if direct.kafka.Version == harness.Kafka4 {
		list.TransactionalIDPattern = new("^tx$")
	}
	listed, err := list.RequestWith(t.Context(), harness.Client(t, c.ns.bootstrap))
	testkit.Must(t, err)
	if got := listed.TransactionStates; len(got) != 1 || got[0].TransactionalID != "tx" {
		t.Fatalf("listed the transactions %+v, want only tx", got)
	}
}

// The gateway keeps nothing of a transaction: the producer id and epoch that the client holds are the broker's.
func aTransactionOutlivesTheGateway(t *testing.T, s *sharedCluster) {
	forEach(t, []string{java, librdkafka, franzGo}, func(t *testing.T, name string) {
		ns := &namespace{}
		gateway := s.serve(t, "", ns)
		s.createTopic(t, ns.physical("foo"), 3, 1)
		records := numbered("record", 40)
		c := ns.connect(t, name)
		c.mustDo(request{Op: "producer", Idempotent: true, TransactionalID: "tx"})
		c.mustDo(request{Op: "begin"})
		c.send("foo", records[:20])
		gateway.Restart(t)
		c.send("foo", records[20:])
		c.mustDo(request{Op: "commit"})
		testkit.Must(t, sameItems(s.storedValues(t, ns.physical("foo")), values(records)))
	})
}
