package api

import (
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/policy"
)

// createPartitions judges the new total. A manual assignment needs no judging: the broker insists that the new
// partitions have as many replicas as the old.
func createPartitions(x *exchange, request *kmsg.CreatePartitionsRequest) (kmsg.Response, error) {
	c := changesOf(x, request.Topics, func(t kmsg.CreatePartitionsRequestTopic) (string, bool) { return t.Topic, true })
	defer c.end()
	totals := map[string]int32{}
	sift(x, "Topics", &request.Topics, func(item *kmsg.CreatePartitionsRequestTopic) *refusal {
		totals[item.Topic] = item.Count
		return c.grow(item.Topic, item.Count)
	})
	reply, err := relayThen(x, request, func(reply *kmsg.CreatePartitionsResponse) {
		for _, t := range reply.Topics {
			if request.ValidateOnly || t.ErrorCode != 0 && t.ErrorCode != kerr.RequestTimedOut.Code {
				continue
			}
			c.reserve(t.Topic)
			if t.ErrorCode == 0 {
				x.learn(&t.Topic, [16]byte{}, int(totals[t.Topic]))
				c.made(t.Topic, fmt.Sprintf("grown to %d partitions", totals[t.Topic]))
			}
		}
	})
	if reply == nil && !request.ValidateOnly {
		c.reserveAll()
	}
	return reply, err
}

func (c *changes) grow(logical string, total int32) *refusal {
	r := c.judge(logical, func(t *policy.Topic) *refusal {
		if total <= t.Partitions {
			return refuse(kerr.InvalidPartitions,
				fmt.Sprintf("topic %q has %d partitions already, and %d would not be an increase", logical, t.Partitions, total))
		}
		t.Partitions = total
		return nil
	})
	if r != nil || c.ns.config.Judge.Limits().Partitions == 0 {
		return r
	}
	if !c.readUsage() {
		return c.failed
	}
	t, _ := c.topic(logical) // judge has found it
	if _, exists := c.existing[t.physical]; !exists {
		return unknownTopic(t)
	}
	if r = c.judged(c.quota(t, total), t.namePair, kerr.PolicyViolation); r == nil {
		c.claim(t, total)
	}
	return r
}

// reassignPartitions judges the length of each new replica list as the topic's replication factor. A topic's
// partitions pass or are refused together. Only a namespace that maps nothing gets here.
func reassignPartitions(x *exchange, request *kmsg.AlterPartitionAssignmentsRequest) (kmsg.Response, error) {
	type item = kmsg.AlterPartitionAssignmentsRequestTopic
	c := changesOf(x, request.Topics, func(t item) (string, bool) { return t.Topic, true })
	defer c.end()
	sift(x, "Topics", &request.Topics, func(t *item) *refusal {
		var factors []int16
		for _, p := range t.Partitions {
			if len(p.Replicas) > 0 { // null cancels a reassignment, and the broker refuses an empty list
				factors = append(factors, int16(min(len(p.Replicas), math.MaxInt16)))
			}
		}
		// The lowest goes last and so is the one noted: a topic's factor is that of its smallest replica set.
		slices.Sort(factors)
		for _, factor := range slices.Backward(slices.Compact(factors)) {
			if r := c.judge(t.Topic, func(after *policy.Topic) *refusal {
				after.ReplicationFactor = factor
				return nil
			}); r != nil {
				return r
			}
		}
		return nil
	})
	return relayThen(x, request, func(reply *kmsg.AlterPartitionAssignmentsResponse) {
		for _, t := range reply.Topics {
			moved := 0
			for _, p := range t.Partitions {
				if p.ErrorCode == 0 {
					moved++
				}
			}
			if moved == 0 || reply.ErrorCode != 0 {
				continue
			}
			if p := c.passed[t.Topic]; p.after.ReplicationFactor > p.before.ReplicationFactor && moved < int(p.before.Partitions) {
				delete(c.passed, t.Topic) // the other partitions keep the factor down
			}
			c.made(t.Topic, fmt.Sprintf("%d of its partitions reassigned", moved))
		}
	})
}
