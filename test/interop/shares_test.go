//go:build interop

package interop

import (
	"fmt"
	"slices"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

func aSharedTopicStaysItsOwners(t *testing.T, s *sharedCluster) {
	forEach(t, []string{java, librdkafka, franzGo}, func(t *testing.T, name string) {
		const offer = "shares: { orders: { with: [ns1], access: write } }"
		owner := &namespace{settings: "policies: [keyed], " + offer}
		receiver := &namespace{settings: "borrows: { sales: { from: ns0, topic: orders } }"}
		gateway := s.serve(t, "policies: { keyed: { topics: [orders], produce: { key: required } } }", owner, receiver)
		orders, own, added := owner.physical("orders"), numbered("own", 10), numbered("added", 10)
		s.createTopic(t, orders, 1, 1)
		s.write(t, orders, own)

		c := receiver.connect(t, name)
		c.mustDo(request{Op: "producer", Idempotent: true, TransactionalID: "tx"})
		c.commitTransaction("sales", added)
		c.mustDo(request{Op: "join", Topic: "sales", Group: "g"})
		c.read(values(slices.Concat(own, added)))
		c.mustDo(request{Op: "leave"})

		c.mustDo(request{Op: "producer"})
		for _, refused := range []request{
			{Op: "send", Topic: "sales", Records: []record{{Value: "no key"}}},
			{Op: "alter", Topic: "sales", Configs: map[string]string{"retention.ms": "1"}},
			{Op: "grow", Topic: "sales", Partitions: 2},
			{Op: "delete", Topic: "sales"},
		} {
			if err := c.firstError([]request{refused}); !matches(err, policyViolation+"|borrowed|needs a key") {
				t.Errorf("%s on a borrowed topic: got %v, want a refusal", refused.Op, err)
			}
		}
		for _, namespace := range []string{"ns0", "ns1"} {
			if gateway.Metric(t, "topicwarden_violations_total", fmt.Sprintf("namespace=%q", namespace), `rule="produce.key"`) == 0 {
				t.Errorf("the refused record is not filed under %s", namespace)
			}
		}

		gateway.EditConfig(t, offer, "shares: {}")
		if name == java { // which lets a record time out if it hears of the denial from Metadata while it holds the record
			c.mustDo(request{Op: "producer"})
		}
		if err := c.trySend(request{Topic: "sales", Records: added}); !matches(err, "(?i)authoriz") {
			t.Errorf("a write after the share was withdrawn: got %v, want a refusal", err)
		}
		if s.hasTopic(t, receiver.physical("sales")) {
			t.Error("the receiver has made a topic of its own")
		}
		testkit.Must(t, sameOrder(s.storedValues(t, orders), values(slices.Concat(own, added))))
	})
}
