package policy_test

import (
	"testing"

	"github.com/topicwarden/topicwarden/internal/rule"
)

func TestABaselinedTopicMovesTowardItsRuleInSteps(t *testing.T) {
	for name, p := range map[string]rule.Policy{
		"configs.retention.ms": {Configs: []rule.Bound{between("retention.ms", "5", "7")}},
		"plan.retention.ms":    {DefaultPlan: planOf("week", "retention.ms=7")},
	} {
		p.Baseline = rule.Baseline{{Namespace: "acme-dev", Topic: "old", Rule: name}: true}
		j := judgeWith(p)
		for _, c := range []struct {
			topic, from, to string
			allowed         bool
		}{
			{"old", "-1", "30", true}, {"old", "30", "14", true}, {"old", "14", "7", true}, {"old", "1", "2", true},
			{"old", "14", "30", false}, {"old", "14", "-1", false}, {"old", "14", "2", false}, {"old", "7", "8", false},
			{"other", "30", "14", false},
		} {
			v := j.Change(existing(c.topic, "retention.ms="+c.from), existing(c.topic, "retention.ms="+c.to), "")
			if (v == nil) != c.allowed {
				t.Errorf("%s, %+v: got %v", name, c, v)
			}
		}
	}
}

func TestABaselinedTopicGrowsInSteps(t *testing.T) {
	for name, p := range map[string]rule.Policy{
		"partitions":          {Partitions: between(rule.PartitionsKey, "12", "12")},
		"plan.num.partitions": {DefaultPlan: planOf("wide", "num.partitions=12")},
	} {
		p.Baseline = rule.Baseline{{Namespace: "acme-dev", Topic: "old", Rule: name}: true}
		j, old, other := judgeWith(p), existing("old"), existing("other")
		wantViolations(t, j.Change(old, sized(old, 6, 3), ""))
		wantViolations(t, j.Change(old, sized(old, 13, 3), ""), name)
		wantViolations(t, j.Change(other, sized(other, 6, 3), ""), name)
	}
}
