package governance

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

// judgeWrite judges a write to a topic by a namespace's own rules. It also lists what those rules require of the
// things that the producer leaves open.
func judgeWrite(ns *snapshot.Namespace, logical string, p Producer) (verdict policy.Verdict, requires []string) {
	name := ns.Topics.Judged(logical)
	verdict = ns.Judge.Write(name)
	rules := ns.Judge.Produce(name)
	if rules == nil {
		return verdict, nil
	}
	codec, _ := record.ParseCodec(p.Compression)
	broken := rules.Batch(rules.Acks(acksValues()[p.Acks]), codec, p.Idempotent != nil && *p.Idempotent)
	broken = rules.Record(broken, p.sample(), 0, 0, []int32{1})
	given := map[string]bool{
		"produce.acks": p.Acks != "", "produce.idempotent": p.Idempotent != nil, "produce.compression": p.Compression != "",
		"produce.key": p.Key != nil, "produce.headers": p.Headers != nil,
	}
	verdict = append(verdict, slices.DeleteFunc(broken, func(v policy.Violation) bool { return !given[v.Rule] })...)
	for _, applied := range ns.Rules.Policies {
		if applied.Produce == nil || !applied.Covers(name) {
			continue
		}
		if open := requirements(applied.Produce, given); open != "" && applied.Audit {
			requires = append(requires, fmt.Sprintf("policy %s asks for %s (audit mode)", applied.Name, open))
		} else if open != "" {
			requires = append(requires, fmt.Sprintf("policy %s requires %s", applied.Name, open))
		}
	}
	return verdict, requires
}

// sample returns a record with the producer's key and headers.
func (p Producer) sample() *record.Record {
	sample := new(record.Record)
	if p.Key != nil && *p.Key {
		sample.Key = []byte("key")
	}
	for _, name := range p.Headers {
		const emptyValue = 0
		sample.Headers = append(append(binary.AppendVarint(sample.Headers, int64(len(name))), name...), emptyValue)
	}
	return sample
}

// requirements spells out a policy's write rules, but for those that were judged.
func requirements(r *rule.Produce, judged map[string]bool) string {
	var open []string
	add := func(ruleName string, applies bool, text string) {
		if applies && !judged[ruleName] {
			open = append(open, text)
		}
	}
	add("produce.acks", r.Acks == rule.AcksAll, "acks=all")
	add("produce.acks", r.Acks == rule.AcksLeader, "acks=1 or all")
	add("produce.idempotent", r.Idempotent, "idempotence")
	if len(r.Codecs) > 0 {
		add("produce.compression", true, "compression "+r.AcceptedCodecs())
	}
	add("produce.key", r.KeyRequired, "a key")
	add("produce.headers", len(r.Headers) > 0, fmt.Sprintf("the headers %q", r.Headers))
	if r.Partitioner != nil {
		open = append(open, "partitioning by "+r.Partitioner.Name)
	}
	return strings.Join(open, "; ")
}
