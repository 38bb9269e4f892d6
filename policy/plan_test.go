package policy_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/policy"
)

func TestOnConflictSaysWhoWins(t *testing.T) {
	gold := planOf("gold", "retention.ms=5", "num.partitions=3")
	unset := sized(existing("t", "segment.ms=9"), -1, -1)
	equal := sized(existing("t", "segment.ms=9", "retention.ms=5"), 3, -1)
	different := sized(existing("t", "segment.ms=9", "retention.ms=6"), 4, -1)
	for _, c := range []struct {
		mode        rule.OnConflict
		asked, want policy.Topic
		overrides   []policy.Override
		broken      []string
	}{
		{mode: rule.Override, asked: unset, want: equal},
		{mode: rule.Override, asked: equal, want: equal},
		{mode: rule.Override, asked: different, want: equal, overrides: []policy.Override{
			{Policy: "p", Plan: "gold", Key: "num.partitions", Asked: "4", Value: "3"},
			{Policy: "p", Plan: "gold", Key: "retention.ms", Asked: "6", Value: "5"},
		}},
		{mode: rule.Reject, asked: unset, want: equal},
		{mode: rule.Reject, asked: equal, want: equal},
		{mode: rule.Reject, asked: different, want: different, broken: []string{"plan.num.partitions", "plan.retention.ms"}},
		{mode: rule.Keep, asked: unset, want: equal},
		{mode: rule.Keep, asked: equal, want: equal},
		{mode: rule.Keep, asked: different, want: different},
	} {
		original := maps.Clone(c.asked.Configs)
		out := judgeWith(rule.Policy{DefaultPlan: gold, OnConflict: c.mode}).Create(creating(c.asked))
		if !reflect.DeepEqual(out.Topic, c.want) || !slices.Equal(out.Overrides, c.overrides) || out.Plan != "gold" {
			t.Errorf("mode %d, asked %+v: got %+v", c.mode, c.asked, out)
		}
		wantViolations(t, out.Verdict, c.broken...)
		if !maps.Equal(original, c.asked.Configs) {
			t.Fatal("the caller's map was changed")
		}
	}
}

func TestAManualAssignmentCannotBeOverridden(t *testing.T) {
	c := creating(sized(existing("t"), 20, 1))
	c.Assigned = true
	out := judgeWith(rule.Policy{DefaultPlan: planOf("gold", "num.partitions=3")}).Create(c)
	wantViolations(t, out.Verdict, "plan.num.partitions")
}

func TestBoundsJudgeThePlannedTopicWhateverTheOrderOfPolicies(t *testing.T) {
	j := judgeWith(rule.Policy{Partitions: between(rule.PartitionsKey, "", "6")}, rule.Policy{DefaultPlan: planOf("gold", "num.partitions=3")})
	wantViolations(t, j.Create(creating(sized(existing("t"), 99, 1))).Verdict)
}

func TestAnAuditedPlanChangesNothing(t *testing.T) {
	asked := sized(existing("t", "retention.ms=6"), -1, -1)
	out := judgeWith(rule.Policy{Audit: true, DefaultPlan: planOf("gold", "retention.ms=5", "num.partitions=3")}).Create(creating(asked))
	if !reflect.DeepEqual(out.Topic, asked) || out.Plan != "" || out.Overrides != nil || out.Verdict.Refusal() != nil {
		t.Errorf("got %+v", out)
	}
	wantViolations(t, out.Verdict, "plan.num.partitions", "plan.retention.ms")
}

func TestAPlanComesFromTheTopologyThenAssignThenDefault(t *testing.T) {
	topology := declare("declared.audit", planOf("bronze"))
	topology.Prefixes = []string{"declared."}
	maps.Copy(topology.Topics, declare("bare.audit", nil).Topics)
	j := judgeWith(rule.Policy{
		Topology: topology, DefaultPlan: planOf("silver"),
		Assign: append(assign("*.audit", planOf("gold")), assign("a.*", planOf("tin"))...),
	})
	for name, want := range map[string]string{
		"declared.audit": "bronze topology", "bare.audit": " topology", "a.audit": "gold assign", "a.b": "tin assign", "c": "silver default",
	} {
		if p := j.Plan(name); p.Name+" "+p.Source != want {
			t.Errorf("%s: want %q, got %+v", name, want, p)
		}
	}
	if !slices.Equal(j.Declared(), []string{"bare.audit", "declared.audit"}) {
		t.Errorf("declared %q", j.Declared())
	}
	if !j.Stray("declared.old") || j.Stray("declared.audit") || j.Stray("bare.old") {
		t.Error("only an undeclared topic under the topology's prefixes is stray")
	}
}

func TestATopicDeclaredWithoutAPlanGetsNoneFromAnotherPolicy(t *testing.T) {
	planner := rule.Policy{DefaultPlan: planOf("gold", "retention.ms=5")}
	if out := judgeWith(planner, rule.Policy{Topology: declare("t", nil)}).Create(creating(existing("t"))); len(out.Topic.Configs) > 0 {
		t.Errorf("got %+v", out)
	}
	if out := judgeWith(planner, rule.Policy{Topology: declare("t", nil), Audit: true}).Create(creating(existing("t"))); out.Plan != "gold" {
		t.Errorf("an audited topology changed the outcome: %+v", out)
	}
}

func TestADeclaredConfigIsMergedWithItsPlanAsOnConflictSays(t *testing.T) {
	p := rule.Policy{Topology: declare("t", planOf("gold", "retention.ms=5", "segment.ms=7"), "retention.ms=6", "num.partitions=2")}
	for mode, retention := range map[rule.OnConflict]string{rule.Override: "5", rule.Keep: "6"} {
		p.OnConflict = mode
		want := policy.Topic{Name: "t", Partitions: 2, ReplicationFactor: -1, Configs: pairs("retention.ms="+retention, "segment.ms=7")}
		if got := judgeWith(p).Plan("t").Wanted; !reflect.DeepEqual(got, want) {
			t.Errorf("mode %d: got %+v", mode, got)
		}
	}
	p.OnConflict = rule.Reject
	if _, err := policy.NewJudge(namespaceWith(p)); err == nil || !strings.Contains(err.Error(), `"t" another retention.ms than its plan gold`) {
		t.Errorf("got %v", err)
	}
}

func TestTwoPlansForOneTopicAreAnError(t *testing.T) {
	gold, silver := planOf("gold"), planOf("silver")
	for name, c := range map[string]struct {
		a, b  rule.Policy
		loads bool
	}{
		"two defaults":        {rule.Policy{DefaultPlan: gold}, rule.Policy{DefaultPlan: silver}, false},
		"prefix and suffix":   {rule.Policy{Assign: assign("shop.*", gold)}, rule.Policy{Assign: assign("*.audit", silver)}, false},
		"topology":            {rule.Policy{Topology: declare("t", gold)}, rule.Policy{DefaultPlan: silver}, false},
		"two topologies":      {rule.Policy{Topology: declare("t", gold, "a=1")}, rule.Policy{Topology: declare("t", gold, "a=2")}, false},
		"the same plan":       {rule.Policy{DefaultPlan: gold}, rule.Policy{DefaultPlan: gold}, true},
		"kept apart":          {rule.Policy{DefaultPlan: gold, Topics: globsOf("a.*")}, rule.Policy{DefaultPlan: silver, Except: globsOf("a.*")}, true},
		"one is only a trial": {rule.Policy{DefaultPlan: gold}, rule.Policy{DefaultPlan: silver, Audit: true}, true},
	} {
		if _, err := policy.NewJudge(namespaceWith(c.a, c.b)); (err == nil) != c.loads {
			t.Errorf("%s: got %v", name, err)
		}
	}
	unseen := judgeWith(rule.Policy{Assign: assign("a?", gold)}, rule.Policy{Assign: assign("?b", silver)})
	if v := unseen.Name("ab"); v.Refusal() == nil || v[0].Message != `policy q: topic "ab" gets plan silver here and plan gold from policy p` {
		t.Errorf("got %+v", v)
	}
}

func TestOnlyAPlanChosenForTheTopicLimitsBatches(t *testing.T) {
	small := planOf("small", "max.message.bytes=100")
	for name, c := range map[string]struct {
		policy  rule.Policy
		limited bool
	}{
		"topology":  {rule.Policy{Topology: declare("t", small)}, true},
		"reject":    {rule.Policy{Assign: assign("t", small), OnConflict: rule.Reject}, true},
		"default":   {rule.Policy{DefaultPlan: small}, false},
		"keep":      {rule.Policy{Assign: assign("t", small), OnConflict: rule.Keep}, false},
		"no key":    {rule.Policy{Assign: assign("t", planOf("open"))}, false},
		"baselined": {rule.Policy{Assign: assign("t", small), Baseline: rule.Baseline{{Namespace: "acme-dev", Topic: "t", Rule: "plan.max.message.bytes"}: true}}, false},
	} {
		if v := judgeWith(c.policy).BatchLimit("t").Exceeded(101); (v != nil) != c.limited {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}
