package policy_test

import (
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/policy"
)

func TestABoundHoldsAgainstTheConfigsThatOverruleIt(t *testing.T) {
	for _, c := range []struct {
		bound          rule.Bound
		good, overrule string
	}{
		{between("retention.ms", "", "7d"), "retention.ms=5", "cleanup.policy="},
		{between("retention.bytes", "", "1GB"), "retention.bytes=5", "cleanup.policy="},
		{between("delete.retention.ms", "", "1d"), "delete.retention.ms=5", "cleanup.policy="},
		{between("max.compaction.lag.ms", "", "1d"), "max.compaction.lag.ms=5", "cleanup.policy="},
		{between("local.retention.ms", "", "1d"), "local.retention.ms=5", "remote.storage.enable=false"},
		{between("local.retention.ms", "", "1d"), "local.retention.ms=5", "remote.log.copy.disable=true"},
		{between("segment.bytes", "100MiB", ""), "segment.bytes=1073741824", "internal.segment.bytes=200"},
		{between("segment.bytes", "100MiB", ""), "segment.bytes=1073741824", "segment.index.bytes=24"},
		{between("segment.bytes", "100MiB", ""), "segment.bytes=1073741824", "index.interval.bytes=1"},
		{between("segment.ms", "1h", ""), "segment.ms=7200000", "segment.jitter.ms=7200000"},
		{between("segment.ms", "1h", ""), "segment.ms=7200000 cleanup.policy=compact", "max.compaction.lag.ms=5"},
	} {
		t.Run(c.bound.Key()+" "+c.overrule, func(t *testing.T) {
			j, name := judgeWith(rule.Policy{Configs: []rule.Bound{c.bound}}), "configs."+c.bound.Key()
			with := func(more string) policy.Topic { return existing("t", strings.Fields(c.good+" "+more)...) }
			wantViolations(t, j.Create(creating(with(""))).Verdict)
			wantViolations(t, j.Create(creating(with(c.overrule))).Verdict, name)
			wantViolations(t, j.Change(with(c.overrule), with(c.overrule+" preallocate=true"), ""))
			wantViolations(t, j.Change(with(c.overrule), with(""), ""))
			v := j.Change(with(""), with(c.overrule), "")
			wantViolations(t, v, name)
			if cause, _, _ := strings.Cut(c.overrule, "="); len(v) > 0 && !strings.Contains(v[0].Message, "which "+cause) {
				t.Errorf("%q does not name the cause", v[0].Message)
			}
		})
	}
}

func TestABrokersSmallIndexIsNotHeldAgainstATopic(t *testing.T) {
	j, asked := judgeWith(rule.Policy{Configs: []rule.Bound{between("segment.bytes", "100MiB", "")}}), existing("t", "segment.bytes=1073741824")
	asked.Defaults = map[string]string{"segment.index.bytes": "262144"}
	wantViolations(t, j.Create(creating(asked)).Verdict)
}

func TestAPlanHoldsAgainstTheConfigsThatOverruleIt(t *testing.T) {
	j := judgeWith(rule.Policy{DefaultPlan: planOf("gold", "retention.ms=5", "segment.bytes=1048576")})
	wantViolations(t, j.Create(creating(existing("t"))).Verdict)
	wantViolations(t, j.Create(creating(existing("t", "cleanup.policy="))).Verdict, "plan.retention.ms")
	wantViolations(t, j.Create(creating(existing("t", "internal.segment.bytes=200"))).Verdict, "plan.segment.bytes")
}

func TestAValueThatStandsForAnotherIsJudgedAsThat(t *testing.T) {
	j := judgeWith(rule.Policy{Configs: []rule.Bound{between("local.retention.ms", "30d", ""), between("remote.copy.lag.ms", "", "1d")}})
	asked := existing("t", "local.retention.ms=-02", "remote.copy.lag.ms=-1")
	wantViolations(t, j.Create(creating(asked)).Verdict, "configs.local.retention.ms", "configs.remote.copy.lag.ms")
}

func TestARetentionOfZeroIsUnlimitedOnlyWhereTheBrokersSaySo(t *testing.T) {
	j := judgeWith(rule.Policy{
		Configs: []rule.Bound{between("retention.ms", "", "7d")}, Expressions: celRule("topic.configs['retention.ms'] != '-1'"),
	})
	zero := existing("t", "retention.ms=00")
	wantViolations(t, j.Create(creating(zero)).Verdict)
	zero.ZeroIsUnlimited = true
	wantViolations(t, j.Create(creating(zero)).Verdict, "configs.retention.ms", "rules.1")
	wantViolations(t, judgeWith(rule.Policy{DefaultPlan: planOf("kept", "retention.ms=0")}).Create(creating(zero)).Verdict)
}
