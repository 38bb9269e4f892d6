package topicchange

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/policy"
)

// Growths judges the topics of a CreatePartitions request by their new totals. A manual assignment needs no judging:
// the broker insists that the new partitions have as many replicas as the old.
type Growths struct {
	updates      updates
	validateOnly bool
	totals       map[string]int32 // by logical name
}

// Growths starts on a CreatePartitions request.
func (r *Review) Growths(request *kmsg.CreatePartitionsRequest) *Growths {
	for _, t := range request.Topics {
		r.mentions[t.Topic]++
	}
	return &Growths{updates: newUpdates(r), validateOnly: request.ValidateOnly, totals: map[string]int32{}}
}

// Judge refuses a total that breaks a rule or the quota.
func (g *Growths) Judge(item *kmsg.CreatePartitionsRequestTopic) *event.Refusal {
	r, total := g.updates.review, item.Count
	g.totals[item.Topic] = total
	refusal := g.updates.judge(item.Topic, func(t *policy.Topic) *event.Refusal {
		if total <= t.Partitions {
			return event.Refuse(kerr.InvalidPartitions,
				fmt.Sprintf("topic %q has %d partitions already, and %d would not be an increase", item.Topic, t.Partitions, total))
		}
		t.Partitions = total
		return nil
	})
	if refusal != nil || r.judge.Limits().Partitions == 0 {
		return refusal
	}
	if failure := r.lock(); failure != nil {
		return failure
	}
	existing, failure := r.existingTopics()
	if failure != nil {
		return failure
	}
	t, _ := r.ns.names(item.Topic) // an illegal name has been refused above
	if _, exists := existing[t.Physical]; !exists {
		return unknownTopic(t)
	}
	return r.enforceQuota(t, total)
}

// Record notes and reports what the broker did. The reply is nil if none came.
func (g *Growths) Record(reply *kmsg.CreatePartitionsResponse) {
	r := g.updates.review
	if g.validateOnly {
		return
	}
	if reply == nil {
		r.reserveAll()
		return
	}
	for _, answer := range reply.Topics {
		switch total := g.totals[answer.Topic]; answer.ErrorCode {
		case 0:
			t, _ := r.ns.names(answer.Topic) // the broker has just accepted it
			r.ns.cluster.LearnTopic(t.Physical, [16]byte{}, int(total))
			r.note(t, &note{kind: noteChanged, after: policy.Topic{Partitions: total}})
			r.reportChange(t, fmt.Sprintf("grown to %d partitions", total))
		case kerr.RequestTimedOut.Code:
			r.reserve(answer.Topic)
		}
	}
}
