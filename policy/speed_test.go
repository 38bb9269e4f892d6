//go:build !race

// The race detector makes sync.Pool drop items, so regexp allocates under it.

package policy_test

import (
	"testing"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/policy"
)

// passingQuestions returns a judge with every rule but CEL, and things to ask it that all pass.
func passingQuestions() (*policy.Judge, map[string]question) {
	convention := rule.Convention{
		Pattern: sure(rule.CompilePattern(`[a-z]+(\.\w+)+`)), Prefix: "{environment}.", Style: "dot.case",
		Template:  sure(rule.CompileTemplate("{team}.{product}", map[string]rule.Segment{"team": {OneOf: []string{"shop", "billing"}}})),
		MaxLength: 100, DenyMixedSeparators: true,
	}
	ns := namespaceWith(
		rule.Policy{Naming: convention, Groups: convention, TransactionalIDs: convention, Except: globsOf("legacy_*")},
		rule.Policy{
			Partitions: between(rule.PartitionsKey, "1", "12"), ReplicationFactor: between(rule.ReplicationFactorKey, "3", ""),
			Configs: []rule.Bound{between("retention.ms", "", "7d"), sure(rule.NewBound("cleanup.policy", "", "", []string{"compact", "delete"}))},
			Assign:  assign("*.orders", planOf("gold", "retention.ms=5000", "max.message.bytes=1MiB")),
		})
	ns.Exempt, ns.MaxTopics = sure(rule.Framework("streams")), 10
	const name = "dev.shop.orders"
	planned := existing(name, "retention.ms=5000", "max.message.bytes=1048576")
	return sure(policy.NewJudge(ns)), map[string]question{
		"Name":            named(name),
		"Write":           with((*policy.Judge).Write, name),
		"Group":           with((*policy.Judge).Group, name),
		"TransactionalID": with((*policy.Judge).TransactionalID, name),
		"AutoCreate":      with((*policy.Judge).AutoCreate, name),
		"Delete":          with((*policy.Judge).Delete, name),
		"Create":          created(existing(name)),
		"CreateAsPlanned": created(planned),
		"Change":          func(j *policy.Judge) policy.Verdict { return j.Change(planned, sized(planned, 6, 3), "") },
		"BatchLimit":      func(j *policy.Judge) policy.Verdict { return j.BatchLimit(name).Exceeded(1 << 20) },
		"Quota":           func(j *policy.Judge) policy.Verdict { return j.Quota(name, policy.Usage{}, policy.Usage{Topics: 1}) },
		"Existing": func(j *policy.Judge) policy.Verdict {
			fresh, _ := j.Existing(planned)
			return fresh
		},
	}
}

func TestWhatPassesAllocatesNothing(t *testing.T) {
	j, questions := passingQuestions()
	for name, ask := range questions {
		wantBroken(t, ask(j))
		if n := testing.AllocsPerRun(100, func() { ask(j) }); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func BenchmarkJudge(b *testing.B) {
	j, questions := passingQuestions()
	run := func(name string, j *policy.Judge, ask question) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				ask(j)
			}
		})
	}
	for _, name := range []string{"Name", "Create", "Change", "BatchLimit"} {
		run(name, j, questions[name])
	}
	run("NameRefused", j, named("ShopOrders"))
	run("CreateWithCEL", judgeWith(rule.Policy{Expressions: require("topic.partitions <= 3")}), created(existing("t")))
}
