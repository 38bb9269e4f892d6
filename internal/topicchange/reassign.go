package topicchange

import (
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/policy"
)

// Reassignments judges the topics of an AlterPartitionAssignments request. The length of each new replica list is
// judged as the topic's replication factor, and a topic's partitions pass or are refused together.
type Reassignments struct{ updates updates }

// Reassignments starts on an AlterPartitionAssignments request.
func (r *Review) Reassignments(request *kmsg.AlterPartitionAssignmentsRequest) *Reassignments {
	for _, t := range request.Topics {
		r.mentions[t.Topic]++
	}
	return &Reassignments{newUpdates(r)}
}

// Judge refuses a topic if one of its new replica lists breaks a rule.
func (a *Reassignments) Judge(item *kmsg.AlterPartitionAssignmentsRequestTopic) *event.Refusal {
	var factors []int16
	for _, p := range item.Partitions {
		if len(p.Replicas) > 0 { // null cancels a reassignment, and the broker refuses an empty list
			factors = append(factors, int16(min(len(p.Replicas), math.MaxInt16)))
		}
	}
	// The lowest goes last and so is the one recorded: a topic's factor is that of its smallest replica set.
	slices.Sort(factors)
	for _, factor := range slices.Backward(slices.Compact(factors)) {
		refusal := a.updates.judge(item.Topic, func(after *policy.Topic) *event.Refusal {
			after.ReplicationFactor = factor
			return nil
		})
		if refusal != nil {
			return refusal
		}
	}
	return nil
}

// Record notes and reports what the broker did. The reply is nil if none came.
func (a *Reassignments) Record(reply *kmsg.AlterPartitionAssignmentsResponse) {
	if reply == nil || reply.ErrorCode != 0 {
		return
	}
	for _, t := range reply.Topics {
		moved := 0
		for _, p := range t.Partitions {
			if p.ErrorCode == 0 {
				moved++
			}
		}
		if moved == 0 {
			continue
		}
		change := a.updates.allowed[t.Topic]
		if change.after.ReplicationFactor > change.before.ReplicationFactor && moved < int(change.before.Partitions) {
			delete(a.updates.allowed, t.Topic) // the other partitions keep the factor down
		}
		a.updates.record(t.Topic, fmt.Sprintf("%d of its partitions reassigned", moved))
	}
}
