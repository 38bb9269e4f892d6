package policy

import (
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

const batchKey = "max.message.bytes"

// BatchLimit is the largest record batch that a topic's plan allows. The zero value passes all.
type BatchLimit struct {
	name              string
	enforced, audited batchCap
}

type batchCap struct {
	policy *member // nil: no limit
	choice choice
	bytes  int
}

// BatchLimit returns the limit of a topic whose plan was chosen for it. A default plan sets none, for it would cap
// topics that are older than the plan; nor does a plan under keep, or one whose drift the baseline tolerates.
func (j *Judge) BatchLimit(name string) BatchLimit {
	var limit BatchLimit
	for p := range j.applying(name) {
		c := j.choose(p, name)
		if c.plan == "" || c.source == fromDefault || p.OnConflict == rule.Keep || j.tolerates(p, name, "plan."+batchKey) {
			continue
		}
		bytes, ok := rule.Amount(batchKey, c.values.Configs[batchKey])
		held := &limit.enforced
		if p.Audit {
			held = &limit.audited
		}
		if ok && (held.policy == nil || int(bytes) < held.bytes) {
			limit.name, *held = name, batchCap{p, c, int(bytes)}
		}
	}
	return limit
}

// Exceeded judges a batch of size bytes.
func (l BatchLimit) Exceeded(size int) Verdict {
	return l.audited.judge(l.enforced.judge(nil, l.name, size), l.name, size)
}

func (c *batchCap) judge(v Verdict, name string, size int) Verdict {
	if c.policy == nil || size <= c.bytes {
		return v
	}
	return append(v, c.policy.violation("plan.batch_size", naming.Topic, name,
		"%s allows batches of at most %d bytes on topic %q, not %d", c.choice, c.bytes, name, size))
}
