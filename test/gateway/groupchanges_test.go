package gateway

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

func (s fixture) groupChanges() (changes []string) {
	for _, d := range s.TakeDecisions() {
		if d.Kind == event.GroupChange {
			changes = append(changes, fmt.Sprintf("%s %s %s: %s", d.API, d.Logical, d.Physical, d.Message))
		}
	}
	return changes
}

func TestResetsAndDeletionsOfGroupsAreReportedAndProgressIsNot(t *testing.T) {
	s := overKafka(t, setting{}, seed("a.dev.orders"))
	ctx, admin := timeoutContext(t), kadm.NewClient(s.client("a"))
	commit := func(group, topic string, offset int64) error {
		var offsets kadm.Offsets
		offsets.AddOffset(topic, 0, offset, -1)
		return admin.CommitAllOffsets(ctx, group, offsets)
	}

	s.write("a.dev.orders", "one")
	member := s.client("a", kgo.ConsumerGroup("members"), kgo.ConsumeTopics("orders"))
	poll(t, member, 1)
	testkit.Must(t, member.CommitUncommittedOffsets(ctx))
	if commit("members", "orders", 0) == nil {
		t.Error("a group with members was reset")
	}
	want(t, "a member's commit and a failed reset", s.groupChanges())

	for _, offset := range []int64{5, 5, 6, 7, 2, 3} {
		testkit.Must(t, commit("mailer", "orders", offset))
	}
	want(t, "commits outside a generation", s.groupChanges(),
		"OffsetCommit mailer a.dev.mailer: offsets set: orders:0 to 5", "OffsetCommit mailer a.dev.mailer: offsets set: orders:0 to 2")

	testkit.Must(t, commit("billing", "orders", 1))
	_, err := admin.DeleteOffsets(ctx, "billing", kadm.TopicsSet{"orders": {0: {}}})
	testkit.Must(t, err)
	_, err = admin.DeleteGroups(ctx, "mailer", "members", "absent")
	testkit.Must(t, err)
	want(t, "deletions", s.groupChanges(), "OffsetCommit billing a.dev.billing: offsets set: orders:0 to 1",
		"OffsetDelete billing a.dev.billing: offsets deleted: orders:0", "DeleteGroups mailer a.dev.mailer: deleted")
}
