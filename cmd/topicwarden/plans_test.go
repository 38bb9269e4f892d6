package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/topicwarden/topicwarden/internal/admin/trail"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

// trailHolds checks the entries of audit.jsonl, each given as "COMMAND KIND API NAMESPACE PRINCIPAL PHYSICAL: MESSAGE".
func (e *fixture) trailHolds(want ...string) {
	e.t.Helper()
	text, _ := os.ReadFile(e.path("audit.jsonl")) // a missing file has no entries
	var got []string
	for line := range strings.Lines(string(text)) {
		var entry trail.Entry
		testkit.Must(e.t, json.Unmarshal([]byte(line), &entry))
		if entry.Version != 1 || entry.Count != 1 || entry.Time.IsZero() {
			e.t.Errorf("not a whole entry: %s", line)
		}
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(
			entry.Command, entry.Kind, entry.API, entry.Namespace, entry.Principal, entry.Physical+":", entry.Message)), " "))
	}
	if !slices.Equal(got, want) {
		e.t.Errorf("the trail holds\n%q, want\n%q", got, want)
	}
}

// withPlans configures acme with an assigned and a default plan, and more of its policy.
func (e *fixture) withPlans(auditFile, plans, policy string) {
	e.write("plans.yaml", `plans:
  silver: { config: { retention.ms: "6000", num.partitions: "4" } }
  gold: { config: { retention.ms: "9000" } }`)
	e.configure(fmt.Sprintf(`
audit: { file: %s }
plans: plans.yaml
namespaces:
  acme: { tenant: acme, policies: [house], exempt: [free], aliases: { topics: { old: { name: legacy } } } }
  globex: { tenant: globex, policies: [house] }
policies:
  house: { plans: { default: silver, assign: { "gold.*": gold }, %s }, %s }`, auditFile, plans, policy))
}

func TestPlansTooMendsUndeclaredTopicsWithTheSameGuards(t *testing.T) {
	e := newFixture(t)
	e.write("known.yaml", "version: 1\nnamespaces: { acme: { known: [plan.retention.ms] } }\n")
	e.withPlans("audit.jsonl", "", "baseline: known.yaml")
	for _, name := range []string{"acme-short", "acme-gold.a", "acme-known", "acme-free", "legacy", "globex-short"} {
		e.create(name, 1, "retention.ms=1000")
	}
	e.create("acme-long", 1, "retention.ms=7000", "segment.ms=5")

	e.run(2, "apply", "-n", "acme").says("--plans-too needs none")
	e.run(1, "apply", "-n", "acme", "--plans-too", "--dry-run").says("2 steps planned")
	e.trailHolds()
	e.run(1, "apply", "-n", "acme", "--plans-too").says(
		"long configure refused retention.ms: 7000 -> 6000 it can discard records", "old configure kept", "5 undeclared with a plan, 2 steps done")
	e.run(0, "apply", "-n", "acme", "--plans-too", "--allow-data-loss", "-o", "csv").says("long,configure,done,retention.ms: 7000 -> 6000")
	e.run(0, "apply", "-n", "acme", "--plans-too").says("with a plan, 1 step kept")
	const untouched = "1 map[retention.ms:1000]"
	e.holds(map[string]string{
		"acme-short": "1 map[retention.ms:6000]", "acme-gold.a": "1 map[retention.ms:9000]", "acme-long": "1 map[retention.ms:6000 segment.ms:5]",
		"acme-known": untouched, "acme-free": untouched, "legacy": untouched, "globex-short": untouched,
	})
	e.trailHolds(
		"apply topic_change IncrementalAlterConfigs acme acme-gold.a: altered: retention.ms: 1000 -> 9000",
		"apply topic_change IncrementalAlterConfigs acme acme-short: altered: retention.ms: 1000 -> 6000",
		"apply topic_change IncrementalAlterConfigs acme acme-long: altered: retention.ms: 7000 -> 6000")
}

func TestPlansTooLeavesWhatClientsMayKeep(t *testing.T) {
	e := newFixture(t)
	e.withPlans("audit.jsonl", "on_conflict: keep", "")
	e.create("acme-short", 1, "retention.ms=1000")
	e.run(0, "apply", "-n", "acme", "--plans-too")
	e.holds(map[string]string{"acme-short": "1 map[retention.ms:1000]"})
}

func TestPlansTooSaysWhenAnotherConfigOverrulesThePlan(t *testing.T) {
	e := newFixture(t)
	e.withPlans("audit.jsonl", "", "")
	e.write("plans.yaml", `plans: { silver: { config: { retention.ms: "6000" } }, gold: {} }`)
	e.create("acme-small", 1, "retention.ms=6000", "cleanup.policy=")
	e.run(1, "apply", "-n", "acme", "--plans-too").says("small configure refused", "apply removes no config")
}

func TestApplyActsAsThePrincipalThatItIsGiven(t *testing.T) {
	e := newFixture(t)
	e.write("topology.yaml", "context: co\nprojects: [{ name: shop, topics: [{ name: new }] }]")
	e.withPlans("audit.jsonl", "", `topology: { files: [topology.yaml] },
    rules: [{ require: "principal == 'ci'", message: only ci }, { on: delete, require: "principal == 'ci'", message: only ci }]`)
	e.create("acme-short", 1, "retention.ms=1000")
	e.create("acme-co.shop.old", 1, "retention.ms=1000")
	args := []string{"apply", "-n", "acme", "--plans-too", "--allow-delete"}
	e.run(1, args...).says("4 steps refused")
	text, err := os.ReadFile(e.path("audit.jsonl"))
	if err != nil || strings.Count(string(text), `"kind":"violation","outcome":"refused"`) != 4 {
		t.Errorf("the trail lacks the refusals: %s, %v", text, err)
	}
	testkit.Must(t, os.Remove(e.path("audit.jsonl")))
	e.run(0, append(args, "--principal", "ci")...)
	e.trailHolds(
		"apply topic_change CreateTopics acme ci acme-co.shop.new: created",
		"apply topic_change DeleteTopics acme ci acme-co.shop.old: deleted",
		"apply topic_change IncrementalAlterConfigs acme ci acme-short: altered: retention.ms: 1000 -> 6000")
}

func TestATrailThatCannotBeAppendedToIsAWarning(t *testing.T) {
	for file, cause := range map[string]string{os.DevNull: "not a regular file", "missing/audit.jsonl": "audit.file: open"} {
		e := newFixture(t)
		e.withPlans(file, "", "")
		e.create("acme-short", 1, "retention.ms=1000")
		e.run(0, "apply", "-n", "acme", "--plans-too").says("1 step done", "warning: the audit trail has no record", cause)
	}
}

func TestAppliedACLsAreInTheTrail(t *testing.T) {
	e := newFixture(t, kfake.NumBrokers(1))
	e.configure("audit: { file: audit.jsonl }\nnamespaces: { acme: { tenant: acme } }")
	e.run(0, "acls", "--principal", "User:app")
	e.trailHolds()
	e.run(0, "acls", "--principal", "User:app", "--apply")
	const entry = `acls acl_change CreateACLs acme acme-: created on the broker: ALLOW User:app ALL on PREFIXED "acme-"`
	e.trailHolds(entry, entry, entry)
}

func TestAuditFitsATerminalAndEndsWithTotalsByRule(t *testing.T) {
	e := newFixture(t)
	e.withPlans("audit.jsonl", "", "naming: { style: dot.case }")
	e.create("acme-A_Rather_Long_Name_For_A_Topic_Of_Orders", 4, "retention.ms=1000")
	e.create("globex-prices", 4, "retention.ms=1000")
	report := e.run(1, "audit").stdout
	for line := range strings.Lines(report) {
		if len(line) > terminalWidth+len("\n") {
			t.Errorf("too long: %s", line)
		}
	}
	if !strings.HasSuffix(strings.Join(strings.Fields(report), " "), "house plan.retention.ms 2 0 house naming.style 1 0") {
		t.Errorf("no totals at the end of:\n%s", report)
	}
	if csv := e.run(1, "audit", "-o", "csv").stdout; strings.Count(csv, "\n") != 4 || !strings.Contains(csv, "\nglobex,topic,prices,house,plan.retention.ms,") {
		t.Errorf("got:\n%s", csv)
	}
}
