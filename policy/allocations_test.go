//go:build !race

// The race detector makes sync.Pool drop items, so regexp allocates under it.

package policy_test

import (
	"testing"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/policy"
)

// passingCalls returns a judge with every rule but CEL, and calls of it that all pass.
func passingCalls() (*policy.Judge, map[string]judgeCall) {
	convention := rule.Convention{
		Pattern: must(rule.CompilePattern(`[a-z]+(\.\w+)+`)), Prefix: "{environment}.", Style: "dot.case",
		Template:  must(rule.CompileTemplate("{team}.{product}", map[string]rule.Segment{"team": {OneOf: []string{"shop", "billing"}}})),
		MaxLength: 100, DenyMixedSeparators: true,
	}
	ns := namespaceWith(
		rule.Policy{Naming: convention, Groups: convention, TransactionalIDs: convention, Except: globsOf("legacy_*")},
		rule.Policy{
			Partitions: between(rule.PartitionsKey, "1", "12"), ReplicationFactor: between(rule.ReplicationFactorKey, "3", ""),
			Configs: []rule.Bound{between("retention.ms", "", "7d"), must(rule.NewBound("cleanup.policy", "", "", []string{"compact", "delete"}))},
			Assign:  assign("*.orders", planOf("gold", "retention.ms=5000", "max.message.bytes=1MiB")),
		})
	ns.Exempt, ns.MaxTopics = must(rule.Framework("streams")), 10
	const name = "dev.shop.orders"
	planned := existing(name, "retention.ms=5000", "max.message.bytes=1048576")
	return must(policy.NewJudge(ns)), map[string]judgeCall{
		"Name":            named(name),
		"Write":           calling((*policy.Judge).Write, name),
		"Group":           calling((*policy.Judge).Group, name),
		"TransactionalID": calling((*policy.Judge).TransactionalID, name),
		"AutoCreate":      calling((*policy.Judge).AutoCreate, name),
		"Delete":          calling((*policy.Judge).Delete, name),
		"CreateAsPlanned": created(planned),
		"Change":          func(j *policy.Judge) policy.Verdict { return j.Change(planned, sized(planned, 6, 3), "") },
		"BatchLimit":      func(j *policy.Judge) policy.Verdict { return j.BatchLimit(name).Exceeded(1 << 20) },
		"Quota":           func(j *policy.Judge) policy.Verdict { return j.Quota(name, policy.Usage{}, policy.Usage{Topics: 1}) },
		"Existing": func(j *policy.Judge) policy.Verdict {
			violations, _ := j.Existing(planned)
			return violations
		},
	}
}

func TestWhatPassesAllocatesNothing(t *testing.T) {
	j, calls := passingCalls()
	for name, call := range calls {
		wantViolations(t, call(j))
		if n := testing.AllocsPerRun(100, func() { call(j) }); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func BenchmarkJudge(b *testing.B) {
	j, calls := passingCalls()
	run := func(name string, j *policy.Judge, call judgeCall) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				call(j)
			}
		})
	}
	for _, name := range []string{"Name", "Change", "BatchLimit"} {
		run(name, j, calls[name])
	}
	run("Create", j, created(existing("dev.shop.orders")))
	run("NameRefused", j, named("ShopOrders"))
	run("CreateWithCEL", judgeWith(rule.Policy{Expressions: celRule("topic.partitions <= 3")}), created(existing("t")))
}
