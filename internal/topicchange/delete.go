package topicchange

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
)

// JudgeDeletion refuses to delete a topic, or its records, against a rule.
func (r *Review) JudgeDeletion(t Topic) *event.Refusal {
	return r.exchange.Enforce(r.judge.Delete(t.Judged), t, kerr.PolicyViolation)
}

// BeforeDeleteTopics takes the lock if the namespace has a quota. Without it, a deletion could be recorded after a
// later creation of the same name, and would free that topic's part of the quota.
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
