package policy

import (
	"fmt"
	"slices"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// The values of Violation.Rule for the rules in a policy's produce section.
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
	name     string
	policies []*appliedPolicy
	enforced *ProduceRules
}

// Produce returns the produce rules for a topic, or nil if there are none. It allocates, so a caller on a hot path
// should keep the result.
func (j *Judge) Produce(name string) *ProduceRules {
	var policies []*appliedPolicy
	for p := range j.policiesFor(name) {
		if p.Produce != nil {
			policies = append(policies, p)
		}
	}
	if policies == nil {
		return nil
	}
	all := &ProduceRules{name: name, policies: policies}
	switch enforced := slices.DeleteFunc(slices.Clone(policies), func(p *appliedPolicy) bool { return p.Audit }); len(enforced) {
	case 0:
	case len(policies):
		all.enforced = all
	default:
		all.enforced = &ProduceRules{name: name, policies: enforced}
		all.enforced.enforced = all.enforced
	}
	return all
}

// Enforced returns the rules without those in audit mode: p itself if it has none such, and nil if no rule is left.
func (p *ProduceRules) Enforced() *ProduceRules {
	if p == nil {
		return nil
	}
	return p.enforced
}

// NeedsBatches reports whether any rule needs more than the request's acks: a batch's header or its records.
func (p *ProduceRules) NeedsBatches() bool { return p.anyPolicy((*rule.Produce).ReadsBatches) }

// NeedsRecords reports whether any rule needs the records inside a batch.
func (p *ProduceRules) NeedsRecords() bool { return p.anyPolicy((*rule.Produce).ReadsRecords) }

// NeedsPartitionCount reports whether any rule checks where records are placed.
func (p *ProduceRules) NeedsPartitionCount() bool {
	return p.anyPolicy(func(r *rule.Produce) bool { return r.Partitioner != nil })
}

// anyPolicy reports whether test is true of any policy's produce section. It is false for a nil p.
func (p *ProduceRules) anyPolicy(test func(*rule.Produce) bool) bool {
	return p != nil && slices.ContainsFunc(p.policies, func(r *appliedPolicy) bool { return test(r.Produce) })
}

// Acks judges a request's acks.
func (p *ProduceRules) Acks(acks int16) (v Verdict) {
	for _, r := range p.policies {
		switch {
		case r.Produce.Acks == rule.AcksAll && acks != -1:
			v = p.appendViolation(v, r, produceRuleAcks, "is written with acks=%d; set acks=all", acks)
		case r.Produce.Acks == rule.AcksLeader && acks == 0:
			v = p.appendViolation(v, r, produceRuleAcks, "is written with acks=0; set acks=1 or acks=all")
		}
	}
	return v
}

// Batch judges a batch's header, and adds the violations to v.
//
// It is not for outside use, because the type of codec is internal.
func (p *ProduceRules) Batch(v Verdict, codec record.Codec, idempotent bool) Verdict {
	for _, r := range p.policies {
		if r.Produce.Idempotent && !idempotent && r.notYetReported(v, produceRuleIdempotent) {
			v = p.appendViolation(v, r, produceRuleIdempotent, "is written by a producer that is not idempotent; set enable.idempotence=true")
		}
		if len(r.Produce.Codecs) > 0 && !slices.Contains(r.Produce.Codecs, codec) && r.notYetReported(v, produceRuleCompression) {
			v = p.appendViolation(v, r, produceRuleCompression, "is written with compression %v; set compression.type to %s", codec, r.Produce.AcceptedCodecs())
		}
	}
	return v
}

// Record judges the record at an index of its batch, sent to a partition, and adds the violations to v. counts holds
// the topic's number of partitions, then any earlier numbers that producers may still be using.
//
// It is not for outside use, because the type of rec is internal.
func (p *ProduceRules) Record(v Verdict, rec *record.Record, index int, partition int32, counts []int32) Verdict {
	for _, r := range p.policies {
		if r.Produce.KeyRequired && len(rec.Key) == 0 && r.notYetReported(v, produceRuleKey) {
			key := "an empty"
			if rec.Key == nil {
				key = "a null"
			}
			v = p.appendViolation(v, r, produceRuleKey, "needs a key in every record; record %d of the batch has %s key", index, key)
		}
		for _, name := range r.Produce.Headers {
			if !rec.Headers.Has(name) && r.notYetReported(v, produceRuleHeaders) {
				v = p.appendViolation(v, r, produceRuleHeaders, "needs the header %q in every record; record %d of the batch lacks it", name, index)
			}
		}
		for _, part := range r.Produce.Schemas {
			v = p.judgeSchema(v, r, rec, part, index)
		}
		if r.Produce.Partitioner != nil && r.notYetReported(v, produceRulePartitioner) && !r.Produce.Partitioner.Accepts(rec, partition, counts) {
			v = p.appendViolation(v, r, produceRulePartitioner, "%s", r.Produce.Partitioner.ExplainRefusal(rec, index, partition, counts))
		}
	}
	return v
}

// Unreadable judges a batch that could not be read. If headerRead is set, only its records could not. fail is true if
// an enforced rule could not be checked, and the batch must then be refused. Audited rules refuse nothing, so for them
// the cause is only added to v.
func (p *ProduceRules) Unreadable(v Verdict, headerRead bool, cause error) (_ Verdict, fail bool) {
	for _, r := range p.policies {
		switch unchecked := r.Produce.ReadsRecords() || !headerRead && r.Produce.ReadsBatches(); {
		case unchecked && !r.Audit:
			fail = true
		case unchecked && r.notYetReported(v, produceRuleUnreadable):
			v = p.appendViolation(v, r, produceRuleUnreadable, "got a batch that could not be checked: %v", cause)
		}
	}
	return v, fail
}

// judgeGrowth refuses more partitions for a topic that has a partitioner rule, because its keys would move.
func (p *appliedPolicy) judgeGrowth(v Verdict, s *judgedTopic) Verdict {
	if !p.Produce.ForbidsGrowth() || !s.isChange || s.Partitions <= s.before.Partitions {
		return v
	}
	return append(v, p.violation(produceRuleGrowth, naming.Topic, s.Name,
		"topic %q is partitioned by %s, so growing from %d to %d partitions would move its keys; set produce.allow_growth to accept that",
		s.Name, p.Produce.Partitioner.Name, s.before.Partitions, s.Partitions))
}

// notYetReported reports whether v has no violation of this policy's rule yet.
func (p *appliedPolicy) notYetReported(v Verdict, ruleName string) bool {
	for i := range v {
		if v[i].Rule == ruleName && v[i].Policy == p.Name {
			return false
		}
	}
	return true
}

// appendViolation adds a violation to v whose message starts with the topic's name.
func (p *ProduceRules) appendViolation(v Verdict, r *appliedPolicy, ruleName, format string, args ...any) Verdict {
	return append(v, r.violation(ruleName, naming.Topic, p.name, "topic %q %s", p.name, fmt.Sprintf(format, args...)))
}
