package policy

import (
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

const maxMessageBytesKey = "max.message.bytes"

// BatchLimit is the largest record batch that a topic's plan allows. The zero value passes every batch.
type BatchLimit struct {
	name              string
	enforced, audited policyBatchLimit
}

// policyBatchLimit is the max.message.bytes that one policy's plan sets.
type policyBatchLimit struct {
	policy     *appliedPolicy // nil: no limit
	planChoice planChoice
	bytes      int
}

// BatchLimit returns the limit of a topic that gets its plan from an assignment or a topology. A default plan sets no
// limit, because it would apply to topics that are older than the plan. Nor does a plan under on_conflict: keep, or
// one from which the baseline lets this topic's max.message.bytes differ.
func (j *Judge) BatchLimit(name string) BatchLimit {
	var limit BatchLimit
	for p := range j.policiesFor(name) {
		c := j.choosePlan(p, name)
		if c.plan == "" || c.source == fromDefault || p.OnConflict == rule.Keep || j.inBaseline(p, name, "plan."+maxMessageBytesKey) {
			continue
		}
		bytes, ok := rule.Amount(maxMessageBytesKey, c.values.Configs[maxMessageBytesKey])
		smallest := &limit.enforced
		if p.Audit {
			smallest = &limit.audited
		}
		if ok && (smallest.policy == nil || int(bytes) < smallest.bytes) {
			limit.name, *smallest = name, policyBatchLimit{p, c, int(bytes)}
		}
	}
	return limit
}

// Exceeded judges a batch of size bytes.
func (l BatchLimit) Exceeded(size int) Verdict {
	return l.audited.judge(l.enforced.judge(nil, l.name, size), l.name, size)
}

// judge adds a violation to v if a batch of size bytes is over the limit.
func (c *policyBatchLimit) judge(v Verdict, name string, size int) Verdict {
	if c.policy == nil || size <= c.bytes {
		return v
	}
	return append(v, c.policy.violation("plan.batch_size", naming.Topic, name,
		"%s allows batches of at most %d bytes on topic %q, not %d", c.planChoice, c.bytes, name, size))
}
