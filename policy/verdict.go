package policy

import (
	"fmt"

	"github.com/topicwarden/topicwarden/naming"
)

// Violation is one broken rule.
type Violation struct {
	// Policy is empty for the namespace's own quotas. Rule is the path of the setting, such as naming.pattern.
	Policy, Rule string
	Kind         naming.Kind
	Name         string
	// Message is a whole sentence for the client: the policy, the value and what would be accepted.
	Message string
	// Audit is set where the policy only reports.
	Audit bool
	// Record is the index in its batch of the record that breaks produce.schema.
	Record int
}

// Verdict is the rules that something breaks, in the order of the policies. A nil Verdict passes.
type Verdict []Violation

// Refusal returns the first violation that is enforced, or nil if the request may go through.
func (v Verdict) Refusal() *Violation {
	for i := range v {
		if !v[i].Audit {
			return &v[i]
		}
	}
	return nil
}

// violation builds a violation of this policy, whose message starts with the policy's name.
func (p *appliedPolicy) violation(rule string, kind naming.Kind, name, format string, args ...any) Violation {
	return Violation{
		Policy: p.Name, Rule: rule, Kind: kind, Name: name, Audit: p.Audit,
		Message: "policy " + p.Name + ": " + fmt.Sprintf(format, args...),
	}
}
