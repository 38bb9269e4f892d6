//go:build interop

package interop

import (
	"fmt"
	"slices"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// An application moves into a namespace with its topic, its group's offsets and its transactional id, and reads
// another namespace's topic.
func aliasesRenameAndShare(t *testing.T, s *sharedCluster) {
	forEach(t, allClients(), func(t *testing.T, name string) {
		legacy, owner := s.tenant()+"_legacy", &namespace{tenant: s.tenant()}
		ns := &namespace{settings: fmt.Sprintf(`aliases: {
    topics: { orders: { name: %[1]s }, prices: { name: %[2]s, read_only: true } },
    groups: { billing: { name: %[1]s_group } },
    transactional_ids: { tx: { name: %[1]s_tx } } }`, legacy, owner.physical("list"))}
		s.serve(t, "", ns, owner)
		ns.forbid(legacy)

		old, unread, added, prices := numbered("old", 10), numbered("unread", 10), numbered("added", 10), numbered("price", 10)
		s.createTopic(t, legacy, 1, 1)
		s.write(t, legacy, old)
		before := s.connect(t)
		before.mustDo(request{Op: "join", Topic: legacy, Group: legacy + "_group"})
		before.read(values(old))
		before.mustDo(request{Op: "leave"})
		s.write(t, legacy, unread)
		s.createTopic(t, owner.physical("list"), 1, 1)
		s.write(t, owner.physical("list"), prices)

		c := ns.connect(t, name)
		c.awaitNames(request{Op: "topics"}, "orders", "prices")
		c.mustDo(request{Op: "producer", Idempotent: true, TransactionalID: "tx"})
		c.commitTransaction("orders", added)
		testkit.Must(t, sameOrder(s.storedValues(t, legacy), values(slices.Concat(old, unread, added))))
		transactions, err := s.admin.ListTransactions(t.Context(), nil, nil)
		testkit.Must(t, err)
		if !slices.Contains(transactions.TransactionalIDs(), legacy+"_tx") {
			t.Errorf("the brokers lack the transactional id %s_tx", legacy)
		}

		c.mustDo(request{Op: "join", Topic: "orders", Group: "billing"})
		c.read(values(slices.Concat(unread, added)))
		c.mustDo(request{Op: "leave"})

		c.mustDo(request{Op: "join", Topic: "prices", Group: "g"})
		c.read(values(prices))
		c.mustDo(request{Op: "producer"})
		for _, write := range []request{
			{Op: "send", Topic: "prices", Records: added},
			{Op: "alter", Topic: "prices", Configs: map[string]string{"retention.ms": "1"}},
			{Op: "grow", Topic: "prices", Partitions: 2},
			{Op: "delete", Topic: "prices"},
		} {
			if err := c.firstError([]request{write}); !matches(err, policyViolation+"|read-only alias") {
				t.Errorf("%s on a read-only alias: got %v, want a refusal", write.Op, err)
			}
		}
		testkit.Must(t, sameOrder(s.storedValues(t, owner.physical("list")), values(prices)))
	})
}
