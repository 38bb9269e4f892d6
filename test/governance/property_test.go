package governance_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

func TestNoSequenceOfRequestsLeavesATopicThatAuditReports(t *testing.T) {
	for _, mode := range []string{"override", "reject", "keep"} {
		t.Run(mode, func(t *testing.T) {
			s := newFixture(t, fakeCluster(t).Bootstrap(), setting{
				namespace: `quotas: { topics: 3, partitions: 12 }`,
				plans: `safe: { config: { min.insync.replicas: 2, cleanup.policy: delete } },
					fixed: { config: { num.partitions: 2, replication.factor: 2, retention.ms: 1h } }`,
				policy: `naming: { style: lowercase }, partitions: { max: 6 }, replication_factor: { min: 2 },
					configs: { retention.ms: { max: 7d }, cleanup.policy: { one_of: [delete, compact] } },
					plans: { assign: { safe: safe, fixed: fixed }, on_conflict: ` + mode + ` },
					rules: [{ on: topic, require: "topic.partitions <= 3 || topic.configs['cleanup.policy'] == 'delete'" }]`,
			})
			accepted := map[string]int{}
			rapid.Check(t, func(r *rapid.T) {
				for _, name := range topicNames() {
					s.delete(name)
				}
				// Few random creations pass, so one that does gives the changes something to work on.
				first := rapid.SampledFrom([]string{"plain", "safe", "fixed"}).Draw(r, "first")
				if got := s.create(topic(first, 2, 2)); got.code != 0 {
					r.Fatalf("creating %s: %v", first, got)
				}
				for range rapid.IntRange(10, 24).Draw(r, "requests") {
					if api, got := sendAny(r, s, first); got.code == 0 {
						accepted[api]++
						wantCleanAudit(r, s)
					}
				}
				wantCleanAudit(r, s)
			})
			t.Logf("accepted: %v", accepted)
			for _, api := range []string{"create", "edit", "replace", "grow"} {
				if accepted[api] == 0 {
					t.Errorf("no %s was ever accepted, so the property says nothing of it", api)
				}
			}
		})
	}
}

func topicNames() []string { return []string{"plain", "safe", "fixed", "other", "Bad"} }

func sendAny(r *rapid.T, s *fixture, first string) (api string, got answer) {
	values := []string{
		"cleanup.policy=compact", "retention.ms=3600000", "min.insync.replicas=2", "cleanup.policy=delete",
		"retention.ms=-1", "min.insync.replicas=1", "cleanup.policy=delete,compact", "retention.ms=604800001",
	}
	operations := append([]string{
		"cleanup.policy", "retention.ms", "min.insync.replicas",
		"cleanup.policy+=compact", "cleanup.policy+=delete", "cleanup.policy-=delete", "cleanup.policy-=compact",
	}, values...)
	some := func(of []string) []string { return rapid.SliceOfN(rapid.SampledFrom(of), 0, 2).Draw(r, "configs") }
	count := func() int32 { return rapid.SampledFrom([]int32{4, 2, 3, 1, 6, 7, -1}).Draw(r, "partitions") }

	api = rapid.SampledFrom([]string{"edit", "grow", "create", "replace", "edit", "create", "assign", "ask", "delete"}).Draw(r, "api")
	names := topicNames()
	if api == "edit" || api == "grow" || api == "replace" {
		names = append([]string{first, first, first}, names...)
	}
	name := rapid.SampledFrom(names).Draw(r, "name")
	switch api {
	case "create":
		got = s.create(topic(name, count(), rapid.SampledFrom([]int16{2, -1, 3, 1}).Draw(r, "replicas"), some(values)...))
	case "assign":
		got = s.create(assigned(name, count(), []int32{0, 1, 2}[:rapid.IntRange(1, 3).Draw(r, "replicas")]...))
	case "edit":
		got = s.edit(name, some(operations)...)
	case "replace":
		got = s.replace(name, false, some(values)...)
	case "grow":
		got = s.grow(name, count(), false)
	case "ask":
		got = s.ask(name)
	case "delete":
		got = s.delete(name)
	}
	r.Logf("%s %s: %v", api, name, got)
	return api, got
}

func wantCleanAudit(r *rapid.T, s *fixture) {
	namespaces := snapshot.Open((*snapshot.Sealed)(s.config)).Namespaces
	topics, err := governance.Audit(r.Context(), s.direct.client, namespaces, nil)
	if err != nil {
		r.Fatal(err)
	}
	for _, t := range topics {
		if len(t.Violations) > 0 {
			r.Fatalf("audit reports %+v", t.Violations)
		}
	}
	counts, err := cluster.CountPartitions(r.Context(), s.direct.client)
	if used := cluster.UsageOf(namespaces[0], counts); err != nil || used.Topics > 3 || used.Partitions > 12 {
		r.Fatalf("%+v in use (%v)", used, err)
	}
}
