// Package batch holds the records of a Produce against a topic's produce
// rules. It reads only as deep as the rules look and never changes a byte.
package batch

import (
	"fmt"
	"runtime"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/policy"
)

// inflaters serves the whole process, because what it bounds is the process's
// memory. Decompression never blocks, so more workers than cores gain nothing.
var inflaters = NewInflaters(runtime.GOMAXPROCS(0))

// Check judges what a Produce sends to one partition. Counts holds the topic's
// number of partitions, then any recent ones; only rules that
// NeedsPartitionCount use it. Nil rules pass everything.
//
// Check stops at the first refusal. An error means that an enforced rule could
// not be checked, and wraps ErrCorruptBatch, ErrInvalidBatch or
// ErrInflatedTooLarge. Neither result points into records.
func Check(rules *policy.ProduceRules, acks int16, partition int32, counts []int32, records []byte) (policy.Verdict, error) {
	if rules == nil {
		return nil, nil
	}
	verdict := rules.Acks(acks)
	if !rules.NeedsBatches() {
		return verdict, nil
	}
	room := MaxInflated
	for more := true; more && verdict.Refusal() == nil; more = len(records) > 0 {
		batch, rest, err := Next(records)
		if err != nil {
			return unreadable(rules, verdict, false, err)
		}
		records = rest

		judged := rules.Batch(verdict, batch.Codec(), batch.Idempotent())
		if len(judged) == len(verdict) && !rules.NeedsRecords() {
			continue // the broker checks the CRC
		}
		// Damage must get the error that clients retry, not a lasting refusal.
		if err := batch.Verify(); err != nil {
			return unreadable(rules, verdict, false, err)
		}
		if verdict = judged; verdict.Refusal() != nil || !rules.NeedsRecords() {
			continue
		}
		if verdict, err = checkRecords(rules, verdict, partition, counts, batch, &room); err != nil {
			// Under audit the later batches still face the enforced header rules.
			if verdict, err = unreadable(rules, verdict, true, err); err != nil {
				return verdict, err
			}
			room = 0
		}
	}
	return verdict, nil
}

func unreadable(rules *policy.ProduceRules, verdict policy.Verdict, headerRead bool, cause error) (policy.Verdict, error) {
	verdict, fail := rules.Unreadable(verdict, headerRead, cause)
	if fail {
		return verdict, cause
	}
	return verdict, nil
}

// checkRecords takes what the batch decompresses to out of room.
func checkRecords(rules *policy.ProduceRules, verdict policy.Verdict, partition int32, counts []int32, batch Batch, room *int) (policy.Verdict, error) {
	inflated, err := inflaters.Inflate(batch, *room)
	if err != nil {
		return verdict, err
	}
	defer inflated.Release()
	data := inflated.Records
	if batch.Codec() != record.None {
		*room -= len(data)
	}

	var rec record.Record
	count := batch.Count()
	for index := range count {
		if data, err = rec.Read(data); err != nil {
			return verdict, fmt.Errorf("%w: record %d of %d: %w", ErrInvalid, index, count, err)
		}
		if verdict = rules.Record(verdict, &rec, index, partition, counts); len(verdict) > 0 && verdict.Refusal() != nil {
			return verdict, nil
		}
	}
	if len(data) > 0 {
		return verdict, fmt.Errorf("%w: data follows the %d records that it declares", ErrInvalid, count)
	}
	return verdict, nil
}
