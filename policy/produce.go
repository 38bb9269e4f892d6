package policy

import (
	"fmt"
	"slices"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// The values of Violation.Rule that produce sections give.
const (
	produceRuleAcks        = "produce.acks"
	produceRuleIdempotent  = "produce.idempotent"
	produceRuleCompression = "produce.compression"
	produceRuleHeaders     = "produce.headers"
	produceRuleKey         = "produce.key"
	produceRulePartitioner = "produce.partitioner"
	produceRuleGrowth      = "produce.allow_growth"
	produceRuleUnreadable  = "produce.unreadable"
)

// ProduceRules judges the writes to one topic by every policy that selects it.
// It is immutable.
//
// The methods that take a Verdict add to it, at most once for each policy and
// rule, so a verdict does not grow with a batch. No message holds record data.
type ProduceRules struct {
	name  string
	rules []*member
}

// Produce returns the produce rules for a topic, or nil if there are none.
// It allocates them, so a caller that is in a hurry keeps the result.
func (j *Judge) Produce(name string) *ProduceRules {
	var members []*member
	for p := range j.applying(name) {
		if p.Produce != nil {
			members = append(members, p)
		}
	}
	if members == nil {
		return nil
	}
	return &ProduceRules{name: name, rules: members}
}

// NeedsBatches reports whether any rule looks past the request's acks.
func (p *ProduceRules) NeedsBatches() bool { return p.some((*rule.Produce).ReadsBatches) }

// NeedsRecords reports whether any rule looks inside batches.
func (p *ProduceRules) NeedsRecords() bool { return p.some((*rule.Produce).ReadsRecords) }

// NeedsPartitionCount reports whether any rule checks where records are placed.
func (p *ProduceRules) NeedsPartitionCount() bool {
	return p.some(func(r *rule.Produce) bool { return r.Partitioner != nil })
}

func (p *ProduceRules) some(holds func(*rule.Produce) bool) bool {
	return p != nil && slices.ContainsFunc(p.rules, func(r *member) bool { return holds(r.Produce) })
}

// Acks judges a request's acks.
func (p *ProduceRules) Acks(acks int16) (v Verdict) {
	for _, r := range p.rules {
		switch {
		case r.Produce.Acks == rule.AcksAll && acks != -1:
			v = p.add(v, r, produceRuleAcks, "is written with acks=%d; set acks=all", acks)
		case r.Produce.Acks == rule.AcksLeader && acks == 0:
			v = p.add(v, r, produceRuleAcks, "is written with acks=0; set acks=1 or acks=all")
		}
	}
	return v
}

// Batch judges a batch's header.
//
// It is not for outside use, because the type of codec is internal.
func (p *ProduceRules) Batch(v Verdict, codec record.Codec, idempotent bool) Verdict {
	for _, r := range p.rules {
		if r.Produce.Idempotent && !idempotent && r.unbroken(v, produceRuleIdempotent) {
			v = p.add(v, r, produceRuleIdempotent, "is written by a producer that is not idempotent; set enable.idempotence=true")
		}
		if len(r.Produce.Codecs) > 0 && !slices.Contains(r.Produce.Codecs, codec) && r.unbroken(v, produceRuleCompression) {
			v = p.add(v, r, produceRuleCompression, "is written with compression %v; set compression.type to %s", codec, r.Produce.AcceptedCodecs())
		}
	}
	return v
}

// Record judges the record at an index of its batch, sent to a partition.
// Counts holds the topic's number of partitions, then any earlier numbers
// that producers may still be using.
//
// It is not for outside use, because the type of rec is internal.
func (p *ProduceRules) Record(v Verdict, rec *record.Record, index int, partition int32, counts []int32) Verdict {
	for _, r := range p.rules {
		if r.Produce.KeyRequired && len(rec.Key) == 0 && r.unbroken(v, produceRuleKey) {
			key := "an empty"
			if rec.Key == nil {
				key = "a null"
			}
			v = p.add(v, r, produceRuleKey, "needs a key in every record; record %d of the batch has %s key", index, key)
		}
		for _, name := range r.Produce.Headers {
			if !rec.Headers.Has(name) && r.unbroken(v, produceRuleHeaders) {
				v = p.add(v, r, produceRuleHeaders, "needs the header %q in every record; record %d of the batch lacks it", name, index)
			}
		}
		if r.Produce.Partitioner != nil && r.unbroken(v, produceRulePartitioner) && !r.Produce.Partitioner.Accepts(rec, partition, counts) {
			v = p.add(v, r, produceRulePartitioner, "%s", r.Produce.Partitioner.Objection(rec, index, partition, counts))
		}
	}
	return v
}

// Unreadable settles a batch that could not be read: only its records, if
// headerRead. The batch must fail if an enforced rule went unchecked. Audited
// rules change nothing, so for them the cause is only reported.
func (p *ProduceRules) Unreadable(v Verdict, headerRead bool, cause error) (_ Verdict, fail bool) {
	for _, r := range p.rules {
		switch unchecked := r.Produce.ReadsRecords() || !headerRead && r.Produce.ReadsBatches(); {
		case unchecked && !r.Audit:
			fail = true
		case unchecked && r.unbroken(v, produceRuleUnreadable):
			v = p.add(v, r, produceRuleUnreadable, "got a batch that could not be checked: %v", cause)
		}
	}
	return v, fail
}

// judgeGrowth refuses more partitions for a topic whose keys are placed by rule.
func (p *member) judgeGrowth(v Verdict, s *state) Verdict {
	if !p.Produce.ForbidsGrowth() || !s.changed || s.Partitions <= s.before.Partitions {
		return v
	}
	return append(v, p.violation(produceRuleGrowth, naming.Topic, s.Name,
		"topic %q is partitioned by %s, so growing from %d to %d partitions would move its keys; set produce.allow_growth to accept that",
		s.Name, p.Produce.Partitioner.Name, s.before.Partitions, s.Partitions))
}

// unbroken reports whether v does not yet hold this policy's rule.
func (p *member) unbroken(v Verdict, broken string) bool {
	for i := range v {
		if v[i].Rule == broken && v[i].Policy == p.Name {
			return false
		}
	}
	return true
}

func (p *ProduceRules) add(v Verdict, r *member, broken, format string, args ...any) Verdict {
	return append(v, r.violation(broken, naming.Topic, p.name, "topic %q %s", p.name, fmt.Sprintf(format, args...)))
}
