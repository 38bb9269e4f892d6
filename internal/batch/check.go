// Package batch checks the record batches of a Produce against a topic's produce rules. It parses batch headers,
// verifies CRCs and decompresses in bounded memory, but only as far as the rules need, and it never changes a byte.
package batch

import (
	"errors"
	"fmt"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/policy"
)

// Check judges what a Produce sends to one partition. Counts holds the topic's
// number of partitions, then any recent ones; only rules that
// NeedsPartitionCount use it. Nil rules pass everything.
//
// Check stops at the first refusal. An error means that an enforced rule could
// not be checked, and wraps ErrCorrupt, ErrInvalid, ErrTooLarge or ErrAbandoned.
// Neither result points into records.
func (w *Work) Check(rules *policy.ProduceRules, partition int32, counts []int32, records []byte) (policy.Verdict, error) {
	if w.enforcedOnly {
		rules = rules.Enforced()
	}
	w.sawAudited = w.sawAudited || rules != rules.Enforced()
	verdict, err := w.checkBatches(rules, partition, counts, records)
	if !stopsWork(err) || !w.sawAudited {
		return verdict, err
	}
	// What audited rules have cost must not fail a write, so the enforced ones start again alone.
	if errors.Is(err, errWorkLimit) {
		verdict, _ = rules.Unreadable(verdict, true, err)
	}
	w.enforcedOnly, w.sawAudited, w.spent = true, false, 0
	enforced, err := w.checkBatches(rules.Enforced(), partition, counts, records)
	return append(verdict, enforced...), err
}

func (w *Work) checkBatches(rules *policy.ProduceRules, partition int32, counts []int32, records []byte) (policy.Verdict, error) {
	if rules == nil {
		return nil, nil
	}
	verdict := rules.Acks(w.acks)
	if !rules.NeedsBatches() {
		return verdict, nil
	}
	allowance := maxDecompressed
	for more := true; more && verdict.Refusal() == nil; more = len(records) > 0 {
		batch, rest, err := nextBatch(records)
		if err != nil {
			return judgeUnreadable(rules, verdict, false, err)
		}
		records = rest

		judged := rules.Batch(verdict, batch.codec(), batch.idempotent())
		if len(judged) == len(verdict) && !rules.NeedsRecords() {
			continue // the broker checks the CRC
		}
		if err := w.client.ReadRecords(); err != nil {
			return verdict, err
		}
		// Damage must get the error that clients retry, not a permanent refusal. Where no enforced rule objects to
		// the header or reads the records, the broker gives it.
		if err := batch.verify(); err != nil {
			if verdict, err = judgeUnreadable(rules, verdict, judged.Refusal() == nil, err); err != nil {
				return verdict, err
			}
			continue
		}
		verdict = judged
		if verdict.Refusal() != nil || !rules.NeedsRecords() {
			continue
		}
		if verdict, err = w.checkRecords(rules, verdict, partition, counts, batch, &allowance); err != nil {
			// Under audit the later batches still face the enforced header rules.
			if verdict, err = judgeUnreadable(rules, verdict, true, err); err != nil {
				return verdict, err
			}
			allowance = 0
		}
	}
	return verdict, nil
}

// judgeUnreadable returns cause if an enforced rule went unchecked because of it. Audited rules only report it.
func judgeUnreadable(rules *policy.ProduceRules, verdict policy.Verdict, headerRead bool, cause error) (policy.Verdict, error) {
	if stopsWork(cause) {
		return verdict, cause
	}
	verdict, fail := rules.Unreadable(verdict, headerRead, cause)
	if fail {
		return verdict, cause
	}
	return verdict, nil
}

// checkRecords judges each record of a batch. Allowance is how many bytes the partition's batches may still decompress
// to, and is reduced by this batch's.
func (w *Work) checkRecords(rules *policy.ProduceRules, verdict policy.Verdict, partition int32, counts []int32, batch recordBatch, allowance *int) (policy.Verdict, error) {
	defer w.endTurn() // deferred, so that not even a decoder's panic shrinks the pool
	limit := *allowance
	data, err := w.firstTurn(batch, limit)
	if err != nil {
		return verdict, err
	}
	if batch.codec() != record.None {
		*allowance -= len(data)
	}

	rec := record.Record{Registry: w.Registry}
	count := batch.count()
	for index := range count {
		if w.spent >= w.turnEnds {
			if data, err = w.nextTurn(batch, limit, data); err != nil {
				return verdict, err
			}
		}
		unread := len(data)
		if data, err = rec.Read(data); err != nil {
			return verdict, fmt.Errorf("%w: record %d of %d: %w", ErrInvalid, index, count, err)
		}
		verdict = rules.Record(verdict, &rec, index, partition, counts)
		w.spent += int64(recordWork + unread - len(data) + rec.RuleWork)
		rec.RuleWork = 0
		if len(verdict) > 0 && verdict.Refusal() != nil {
			return verdict, nil
		}
	}
	if len(data) > 0 {
		return verdict, fmt.Errorf("%w: data follows the %d records that it declares", ErrInvalid, count)
	}
	return verdict, nil
}
