package policy_test

import (
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/rule"
)

func TestAChangeIsJudgedByTheStateThatResults(t *testing.T) {
	j := judgeWith(rule.Policy{
		Partitions:  between(rule.PartitionsKey, "", "6"),
		Configs:     []rule.Bound{between("local.retention.ms", "", "7d")},
		DefaultPlan: planOf("safe", "min.insync.replicas=2", "cleanup.policy=delete", "replication.factor=3"),
	})
	const safe = "min.insync.replicas=2"
	before := existing("t", safe, "cleanup.policy=delete")
	wantViolations(t, j.Change(before, existing("t"), ""), "plan.min.insync.replicas")
	wantViolations(t, j.Change(before, existing("t", safe), ""))
	wantViolations(t, j.Change(before, existing("t", safe, "cleanup.policy=delete,compact"), ""), "plan.cleanup.policy")
	wantViolations(t, j.Change(before, existing("t", safe, "retention.ms=-1"), ""), "configs.local.retention.ms")
	wantViolations(t, j.Change(before, sized(before, 12, 2), ""), "plan.replication.factor", "partitions")
}

func TestARepairPassesAlthoughOlderViolationsRemain(t *testing.T) {
	j := judgeWith(rule.Policy{
		Naming: matching("[a-z]+"), Partitions: between(rule.PartitionsKey, "", "2"),
		Configs:     []rule.Bound{between("retention.ms", "", "7d")},
		DefaultPlan: planOf("safe", "min.insync.replicas=2"),
		Expressions: celRule("topic.replication_factor > 3 && topic.configs['cleanup.policy'] == 'compact'"),
	})
	before := existing("Old", "retention.ms=-1")
	wantViolations(t, j.Change(before, existing("Old", "retention.ms=1000"), ""))
	wantViolations(t, j.Change(before, existing("Old", "retention.ms=-1", "min.insync.replicas=2"), ""))
	wantViolations(t, j.Change(before, existing("Old", "retention.ms=9999999999"), ""), "configs.retention.ms")
	wantViolations(t, j.Change(before, sized(before, 4, 2), ""), "partitions", "rules.1")
	violations, _ := j.Existing(before)
	wantViolations(t, violations, "naming.pattern", "plan.min.insync.replicas", "partitions", "configs.retention.ms", "rules.1")
}

func TestAnExpressionSeesThePlanTheDefaultsAndTheNamespace(t *testing.T) {
	j := judgeWith(rule.Policy{DefaultPlan: planOf("gold", "retention.ms=5")}, rule.Policy{Expressions: celRule(`
		topic.name == 't' && topic.plan == 'gold' && topic.partitions == 12 && topic.replication_factor == 1 &&
		int(topic.configs['retention.ms']) == 5 && topic.configs['cleanup.policy'] == 'delete' && principal == '' &&
		[namespace.name, namespace.tenant, namespace.instance, namespace.environment] == ['acme-dev', 'acme', '', 'dev']`)})
	wantViolations(t, j.Create(creating(sized(existing("t"), -1, -1))).Verdict)
	wantViolations(t, j.Create(creating(existing("t"))).Verdict, "rules.1")
}

func TestAnExpressionOverTheWholeMapJudgesAnyConfigChange(t *testing.T) {
	j := judgeWith(rule.Policy{Expressions: celRule("!topic.configs.exists(k, k.startsWith('remote.'))")})
	old := existing("t", "remote.storage.enable=true")
	wantViolations(t, j.Change(existing("t"), old, ""), "rules.1")
	wantViolations(t, j.Change(old, sized(old, 4, 3), ""))
}

func TestAnExpressionOnThePrincipalJudgesWhoAsks(t *testing.T) {
	big, altered := sized(existing("t"), 9, 3), sized(existing("t", "retention.ms=1"), 9, 3)
	j := judgeWith(rule.Policy{Expressions: celRule("principal == 'ops'")})
	wantViolations(t, j.Change(big, altered, "ops"))
	wantViolations(t, j.Change(big, altered, "app"), "rules.1")
	violations, _ := j.Existing(big)
	wantViolations(t, violations)

	j = judgeWith(rule.Policy{Expressions: celRule("principal == 'ops' || topic.partitions <= 3")})
	wantViolations(t, j.Change(big, altered, "app"))
	wantViolations(t, j.Change(big, sized(big, 10, 3), "app"), "rules.1")
}

func TestAnExpressionThatFailsOrCostsTooMuchRefuses(t *testing.T) {
	for source, cause := range map[string]string{
		"topic.configs['absent'] == 'x'": "no such key",
		strings.Repeat("[0,1,2,3,4,5,6,7,8,9].all(n, ", 9) + "n >= 0" + strings.Repeat(")", 9): "cost limit exceeded",
	} {
		v := judgeWith(rule.Policy{Expressions: celRule(source)}).Create(creating(existing("t"))).Verdict
		if v.Refusal() == nil || !strings.Contains(v[0].Message, cause) {
			t.Errorf("want %q, got %+v", cause, v)
		}
	}
}

func TestOfflineOnlyKnownValuesAreJudged(t *testing.T) {
	j := judgeWith(rule.Policy{
		Partitions: between(rule.PartitionsKey, "3", ""), Configs: []rule.Bound{between("retention.ms", "", "1s")},
		Expressions: append(celRule("topic.partitions > 2"), celRule("topic.configs['retention.ms'] == '1'")...),
	})
	c := creating(sized(existing("t"), -1, -1))
	c.Defaults, c.DefaultPartitions, c.DefaultReplicationFactor = nil, 0, 0
	wantViolations(t, j.Create(c).Verdict)
	c.Partitions = 1
	wantViolations(t, j.Create(c).Verdict, "partitions", "rules.1")
}

func TestTheBrokerIsAskedOnlyWhereARuleNeedsIt(t *testing.T) {
	for name, c := range map[string]struct {
		policy              rule.Policy
		governs, needsState bool
	}{
		"naming":       {rule.Policy{Naming: matching("t")}, false, false},
		"plan":         {rule.Policy{DefaultPlan: planOf("gold")}, true, false},
		"audited plan": {rule.Policy{DefaultPlan: planOf("gold"), Audit: true}, true, true},
		"bound":        {rule.Policy{Partitions: between(rule.PartitionsKey, "1", "")}, true, true},
		"expression":   {rule.Policy{Expressions: celRule("true")}, true, true},
		"excepted":     {rule.Policy{Expressions: celRule("true"), Except: globsOf("t")}, false, false},
	} {
		if j := judgeWith(c.policy); j.Governs("t") != c.governs || j.NeedsState("t") != c.needsState {
			t.Errorf("%s: Governs %v, NeedsState %v", name, j.Governs("t"), j.NeedsState("t"))
		}
	}
}

func TestABoundedKeyCannotFallBackToAnUnknownDefault(t *testing.T) {
	j := judgeWith(rule.Policy{Configs: []rule.Bound{between("vendor.copies", "2", "")}})
	wantViolations(t, j.Change(existing("t", "vendor.copies=2"), existing("t"), ""), "configs.vendor.copies")
	wantViolations(t, j.Change(existing("t"), existing("t", "retention.ms=1"), ""))
}
