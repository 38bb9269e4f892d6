package policy_test

import (
	"testing"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/policy"
)

func TestADeleteRuleJudgesWhoDeletesAndNothingElse(t *testing.T) {
	j := judgeWith(rule.Policy{DeleteExpressions: celRule("principal == 'ci'")})
	wantViolations(t, j.DeleteAs(policy.Topic{Name: "t"}, "ci"))
	wantViolations(t, j.DeleteAs(policy.Topic{Name: "t"}, "app"), "rules.1")
	wantViolations(t, j.Delete("t"), "rules.1")
	wantViolations(t, j.Create(creating(existing("t"))).Verdict)
	if needed, _ := j.DeleteNeedsState("t"); needed {
		t.Error("a rule on the principal alone needs a look-up")
	}
}
