package topicchange

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/policy"
)

// ExpectDeletion names a topic that the request deletes or truncates. Calling it for each topic before any is judged
// lets one look-up serve them all.
func (r *Review) ExpectDeletion(logical string) {
	if t, legal := r.ns.names(logical); legal && r.deletionNeedsState(t.Judged) {
		r.mentions[logical] = 1 // the broker decides about a topic that is named twice
	}
}

// JudgeDeletion refuses to delete a topic, or its records, against a rule. It looks the topic up only if a rule reads
// its state and no other rule refuses. A look-up that fails refuses only if a rule that needed it is enforced.
func (r *Review) JudgeDeletion(t Topic) *event.Refusal {
	verdict := r.judge.DeleteAs(policy.Topic{Name: t.Judged}, r.principal)
	if needed, enforced := r.judge.DeleteNeedsState(t.Judged); needed && verdict.Refusal() == nil {
		state, refusal := newUpdates(r).presentState(t)
		if refusal == nil {
			verdict = r.judge.DeleteAs(state, r.principal)
		} else if enforced {
			return refusal
		}
	}
	return r.exchange.Enforce(verdict, t, kerr.PolicyViolation)
}

// deletionNeedsState reports whether a rule on deletion reads the counts or configs of the topic that rules see as
// judged.
func (r *Review) deletionNeedsState(judged string) bool {
	needed, _ := r.judge.DeleteNeedsState(judged)
	return needed
}

// tracksState reports whether some rule reads a topic's state. Changes to such a topic go in the ledger even if only
// its deletion is judged, so that a deletion straight after a change sees it.
func (r *Review) tracksState(judged string) bool {
	return r.judge.Governs(judged) || r.deletionNeedsState(judged)
}

// BeforeDeleteTopics takes the namespace's lock on changes to topics, if it has a quota. Without it, a deletion could
// be recorded after a later creation of the same name, and would free that topic's part of the quota.
func (r *Review) BeforeDeleteTopics() *event.Refusal { return r.lockForQuota() }

// RecordDeletedTopics notes and reports the topics that the broker has deleted.
func (r *Review) RecordDeletedTopics(reply *kmsg.DeleteTopicsResponse) {
	for _, answer := range reply.Topics {
		if answer.ErrorCode == 0 && answer.Topic != nil {
			t, _ := r.ns.names(*answer.Topic) // the broker has just accepted it
			r.note(t, &note{kind: noteDeleted})
			r.ns.cluster.ForgetPartitions(t.Physical)
			r.ns.recentUsage.Store(nil)
			r.reportChange(t, "deleted")
		}
	}
}

// RecordDeletedRecords reports the partitions that the broker has truncated.
func (r *Review) RecordDeletedRecords(reply *kmsg.DeleteRecordsResponse) {
	for _, answer := range reply.Topics {
		for _, p := range answer.Partitions {
			if p.ErrorCode == 0 {
				t, _ := r.ns.names(answer.Topic) // the broker has just accepted it
				r.reportChange(t, fmt.Sprintf("partition %d now starts at offset %d", p.Partition, p.LowWatermark))
			}
		}
	}
}
