package api

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/batch"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
)

const (
	// partialRefusalFrom is the first version at which only the offending partitions are refused. KafkaJS stops at
	// v7, and after a partial refusal reuses the other partitions' sequence numbers, which loses their next batches.
	partialRefusalFrom = 8
	// maxRefusedIDs bounds Session.unknownIDs.
	maxRefusedIDs = 16
)

// produce serves the requests that the data lane would not pass: those that need a look-up or are refused. It never
// edits a batch, and forwards later batches as they come, so a client sees what a broker's own validation gives.
func produce(x *exchange, request *kmsg.ProduceRequest) (kmsg.Response, error) {
	if x.pacing.takeTurnedAway() {
		reply, err := x.refuseAll(&event.Refusal{Code: x.row.retryCode, Message: "the namespace is over its produce rate; try again"})
		return reply, errors.Join(errOverRate, err) // the close keeps later batches from overtaking the retry
	}
	if x.fences.mayHaveLifted(x.ns) && request.Acks != 0 {
		reply, err := x.refuseAll(event.Refuse(x.row.fenceCode(), "the fence may have been lifted; try again"))
		return reply, errors.Join(errFenceRetry, err)
	}
	if request.TransactionID != nil {
		if r := x.permitName(access.TransactionalID, *request.TransactionID); r != nil && request.Acks != 0 {
			return x.refuseAll(r)
		}
	}
	ids := make([][16]byte, len(request.Topics))
	for i, t := range request.Topics {
		ids[i] = t.TopicID
	}
	x.lookUpUnknownIDs(ids)

	j := produceJudge{exchange: x, records: x.newRecordJudge(x.ctx, x.ns, request.Acks, x.size), counts: map[string][]int32{}}
	j.records.mayLookUp = true
	removeRefused(x, "Topics", &request.Topics, j.judgeTopic)
	// A retry must not be overtaken by the batches that follow it, so nothing more is forwarded.
	if j.failure != nil {
		if request.Acks == 0 {
			return nil, j.failure
		}
		reply, err := x.refuseAll(&event.Refusal{Code: x.row.retryCode, Message: "the gateway could not judge this; try again"})
		return reply, errors.Join(j.failure, err)
	}
	if len(x.refused) > 0 && x.version < partialRefusalFrom && request.Acks != 0 {
		r := x.refused[0].Refusal
		reply, err := x.refuseAll(r)
		if err == nil && r.Code == kerr.CorruptMessage.Code { // clients retry it, here with the request's good batches
			err = event.Fail(event.BadRequest, errors.New("a Produce held a corrupt batch"))
		}
		if err == nil && r.Code == x.row.fenceCode().Code && len(request.Topics) > 0 { // some are not behind the fence
			err = errFenceRetry
		}
		return reply, err
	}

	refused := len(x.refused) > 0
	millis := x.produceThrottle(x.ns)
	reply, err := relayThen(x, request, func(reply *kmsg.ProduceResponse) {
		reply.ThrottleMillis = max(reply.ThrottleMillis, millis)
		reply.Topics = mergeTopicEntries(reply.Topics)
	})
	j.countWrites(&x.tracking)
	if request.Acks == 0 && err == nil && (refused || reply != nil) {
		return nil, event.Fail(event.RefusedWithoutAcks, errors.New("a Produce with acks=0 was refused"))
	}
	return reply, err
}

// produceJudge judges one Produce on the control lane.
type produceJudge struct {
	*exchange
	pending
	records recordJudge
	counts  map[string][]int32 // by physical name, as looked up for this request
	failure error              // no verdict could be reached
}

// judgeTopic refuses a whole topic, or takes its refused partitions out.
func (j *produceJudge) judgeTopic(item *kmsg.ProduceRequestTopic) *event.Refusal {
	t, r := j.findTopic(item)
	if r == nil {
		r = j.refuseReadOnly(t)
	}
	if r == nil {
		r = j.enforce(t.writeVerdict, t.namePair, kerr.PolicyViolation)
	}
	if r != nil {
		return r
	}

	var last *event.Refusal
	var kept []kmsg.ProduceRequestTopicPartition
	for i, p := range item.Partitions {
		if j.tooManyRefused() {
			break
		}
		r := j.judgePartition(t, &p)
		if r == nil {
			kept = append(kept, p)
			continue
		}
		one := kmsg.ProduceRequestTopic{Topic: item.Topic, TopicID: item.TopicID, Partitions: item.Partitions[i : i+1]}
		if len(kept) == 0 && i == len(item.Partitions)-1 {
			*item, last = one, r
			break
		}
		refuseItem(j.exchange, "Topics", one, r)
	}
	if last == nil {
		item.Partitions = kept
	}
	return last
}

// findTopic returns an item's topic, by name or by id. A batch for an unknown id is refused with an error that clients
// retry, so the connection must end before a later batch for the same topic could overtake that retry.
func (j *produceJudge) findTopic(item *kmsg.ProduceRequestTopic) (*topic, *event.Refusal) {
	const byID = 13
	if j.version < byID {
		return j.topic(item.Topic)
	}
	t, r := j.topicByID(item.TopicID)
	refusedBefore := slices.Contains(j.unknownIDs, item.TopicID)
	switch {
	case r != nil && t != nil: // it is known, and denied
	case r != nil && r == j.idLookupFailure:
		j.fail("a topic id could not be looked up")
	case r == nil && refusedBefore:
		j.fail("a topic id that was refused as unknown has become known")
	case r != nil && !refusedBefore && len(j.unknownIDs) == maxRefusedIDs:
		j.fail("the client keeps producing to unknown topic ids")
	case r != nil && !refusedBefore:
		j.unknownIDs = append(j.unknownIDs, item.TopicID)
	}
	return t, r
}

// fail notes that no verdict can be reached, which ends the connection.
func (j *produceJudge) fail(why string) { j.failure = event.Fail(event.LookupFailed, errors.New(why)) }

// freshCounts returns a topic's partition counts, for which it asks the cluster once in a request. The client may know
// of more partitions than this replica does, so a cached count is not enough to refuse a record.
func (j *produceJudge) freshCounts(t *topic) []int32 {
	if !t.needsCounts() || j.counts[t.physical] != nil || j.failure != nil {
		return j.counts[t.physical]
	}
	r := j.lookup(func(ctx context.Context) error {
		existing, err := j.ns.cluster.Existing(ctx, []string{t.physical})
		if len(existing) > 0 {
			j.counts[t.physical] = j.ns.cluster.PartitionCounts(t.physical)
		}
		return err
	})
	if r != nil || j.counts[t.physical] == nil {
		j.fail("a topic's partition count could not be looked up")
	}
	return j.counts[t.physical]
}

// judgePartition holds one partition's batches to the plan's size limit and the produce rules.
func (j *produceJudge) judgePartition(t *topic, p *kmsg.ProduceRequestTopicPartition) *event.Refusal {
	records, largest := batch.Totals(p.Records)
	for rules := t; rules != nil; rules = rules.ownerRules {
		if r := j.judgeBatches(rules, p, largest); r != nil || j.failure != nil {
			return r
		}
	}
	j.addWrite(j.ns, t, p.Partition, records, len(p.Records))
	return nil
}

// judgeBatches applies one namespace's rules. Largest is the size of the largest batch.
func (j *produceJudge) judgeBatches(t *topic, p *kmsg.ProduceRequestTopicPartition, largest int) *event.Refusal {
	// Java splits a batch that is too large, where POLICY_VIOLATION would lose it.
	if r := j.enforce(t.batchLimit.Exceeded(largest), t.namePair, kerr.MessageTooLarge); r != nil {
		return r
	}
	if t.produceRules != nil {
		counts := j.freshCounts(t)
		j.failure = cmp.Or(j.failure, j.ctx.Err())
		if j.failure != nil {
			return nil
		}
		verdict, err := j.records.check(t, p.Partition, counts, p.Records)
		if errors.Is(err, errRegistry) {
			j.failure = event.Fail(event.LookupFailed, err)
			return nil
		}
		if errors.Is(err, batch.ErrAbandoned) {
			j.failure = err
			return nil
		}
		if err != nil {
			return j.enforce(namespaceVerdict(event.RuleBatch, naming.Topic, err.Error()), t.namePair, batchErrorCode(err))
		}
		if broken := verdict.Refusal(); broken != nil && broken.Rule == ruleSchema { // as Confluent's brokers answer
			r := j.enforce(verdict, t.namePair, kerr.InvalidRecord)
			r.Record = new(int32(broken.Record))
			return r
		}
		return j.enforce(verdict, t.namePair, kerr.PolicyViolation)
	}
	return nil
}

// batchErrorCode is what a broker answers to a batch that it cannot read for this reason.
func batchErrorCode(err error) *kerr.Error {
	switch {
	case errors.Is(err, batch.ErrTooLarge):
		return kerr.MessageTooLarge
	case errors.Is(err, batch.ErrCorrupt):
		return kerr.CorruptMessage
	}
	return kerr.InvalidRecord
}

// mergeTopicEntries puts the refused partitions of a topic in one entry with its forwarded ones.
func mergeTopicEntries(topics []kmsg.ProduceResponseTopic) []kmsg.ProduceResponseTopic {
	type identity struct {
		name string
		id   [16]byte
	}
	at := map[identity]int{}
	joined := topics[:0]
	for _, t := range topics {
		if i, seen := at[identity{t.Topic, t.TopicID}]; seen {
			joined[i].Partitions = append(joined[i].Partitions, t.Partitions...)
		} else {
			at[identity{t.Topic, t.TopicID}] = len(joined)
			joined = append(joined, t)
		}
	}
	return joined
}
