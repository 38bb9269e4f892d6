package event

import "github.com/topicwarden/topicwarden/policy"

// The rules that a namespace enforces by itself, as metrics and the audit trail name them.
const (
	RuleName     = "namespace.name"
	RuleReadOnly = "namespace.read_only"
	RuleTopicID  = "namespace.topic_id"
	RuleBatch    = "namespace.batch"
	RuleFence    = "namespace.fence"
	RuleScope    = "namespace.scope"
)

// WithViolation returns the decision, completed with the rule that was broken.
func (d Decision) WithViolation(v policy.Violation) Decision {
	d.Outcome, d.Policy, d.Rule, d.Message = Refused, v.Policy, v.Rule, v.Message
	if v.Audit {
		d.Outcome = Audited
	}
	return d
}
