package topicchange

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// JudgeDeadLetterTopic judges a topic that a share group's config tells the broker to write to. The broker may create
// it too, later and with settings of its own, so a topic whose creation a rule would judge must exist already.
func (r *Review) JudgeDeadLetterTopic(t Topic) *event.Refusal {
	if refusal := r.exchange.Enforce(slices.Concat(t.ReadOnly, r.judge.Name(t.Judged)), t, kerr.PolicyViolation); refusal != nil {
		return refusal
	}
	autoCreation := r.judge.AutoCreate(t.Judged)
	if !r.judge.Governs(t.Judged) && !r.judge.HasQuota() && autoCreation == nil {
		return nil
	}
	enforced := r.judge.Enforces(t.Judged) || r.judge.HasQuota() || autoCreation.Refusal() != nil
	existing, failure := r.readPartitionCounts([]string{t.Physical})
	if failure != nil && enforced {
		return failure
	}
	if _, exists := existing[t.Physical]; exists || failure != nil {
		return nil
	}
	return r.exchange.Enforce(policy.Verdict{{
		Rule: "namespace.dead_letter_topic", Kind: naming.Topic, Audit: !enforced,
		Message: fmt.Sprintf("topic %q must be created before it is named as a dead-letter topic, so that the rules can judge it", t.Logical),
	}}, t, kerr.PolicyViolation)
}
