package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit/faults"
)

const auditedTenants = `
namespaces:
  acme:
    tenant: acme
    policies: [house]
    aliases: { topics: { Prices: { name: globex-Prices, read_only: true } } }
  globex: { tenant: globex, policies: [house] }
plans: { gold: { config: { segment.ms: "5000" } } }
policies:
  house:
    naming: { pattern: '[a-z]+\.[a-z0-9]+' }
    partitions: { max: 3 }
    configs: { retention.ms: { max: 7d } }
    plans: { assign: { "*.audit": gold } }
`

func numberedTopics(format string, n int) kfake.Opt {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf(format, i)
	}
	return kfake.SeedTopics(1, names...)
}

func TestAuditListsBrokenRulesAndDriftByNamespace(t *testing.T) {
	e := newFixture(t)
	e.configure(auditedTenants)
	e.run(0, "audit").says("0 topics checked")
	e.create("acme-shop.fine", 1)
	e.create("acme-shop.wide", 4, "retention.ms=-1")
	e.create("acme-shop.audit", 1, "segment.ms=9")
	e.create("globex-Prices", 1)
	e.create("Nobodys", 9)

	e.run(1, "audit").says("acme shop.audit plan.segment.ms policy house:", "globex Prices naming.pattern",
		"5 topics checked: 2 compliant, 0 tolerated by a baseline, 3 in violation")
	var got []string
	for _, topic := range decodeReport[auditReport](e.run(1, "audit", "-n", "acme", "-o", "json")).Topics {
		got = append(got, fmt.Sprintf("%s %s %d", topic.Physical, topic.Plan, len(topic.Violations)))
	}
	if want := "acme-shop.audit gold 1, acme-shop.wide  2"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q", got, want)
	}

	e.configure(auditedTenants + "    mode: audit\n")
	e.run(1, "audit", "-n", "globex").says("(audit mode)")
}

func TestEightHundredLegacyTopicsAdoptAConventionWithNobodyBroken(t *testing.T) {
	e := newFixture(t, numberedTopics("acme-Legacy_%d", 800))
	e.configure(auditedTenants)
	e.run(1, "audit").says("800 in violation")
	e.run(0, "audit", "--write-baseline", e.path("known.yaml")).says("recorded the offences of 800 topics", "policy house tolerates none of them yet")

	e.configure(auditedTenants + "    baseline: known.yaml\n")
	e.run(0, "audit").says("800 tolerated by a baseline, 0 in violation")
	cfg, err := config.Load(e.path("config.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	judge := snapshot.Open((*snapshot.Sealed)(cfg)).Namespace("acme").Judge
	if judge.Write("Legacy_799") != nil || judge.Write("Legacy_800") == nil {
		t.Error("exactly the recorded topics must stay writable")
	}

	e.create("acme-Legacy_800", 1)
	e.create("globex-Legacy_1", 1)
	e.run(1, "audit").says("acme Legacy_800 naming.pattern", "globex Legacy_1 naming.pattern", "800 tolerated by a baseline, 2 in violation")

	// Recording again keeps what was tolerated, and one namespace's run keeps the other's.
	e.run(0, "audit", "-n", "globex", "--write-baseline", e.path("known.yaml"))
	e.run(1, "audit").says("801 tolerated by a baseline, 1 in violation")
	e.run(0, "audit", "-n", "acme", "--write-baseline", e.path("known.yaml"))
	e.run(0, "audit").says("802 tolerated")
}

func TestABaselineToleratesOnlyTheRulesThatWereBroken(t *testing.T) {
	e := newFixture(t)
	e.configure(auditedTenants + "    baseline: known.yaml\n")
	e.write("known.yaml", "version: 1\nnamespaces: { acme: { Old: [naming.pattern], Gone: [naming.pattern] } }\n")
	e.create("acme-Old", 4)
	e.run(1, "audit").says("acme Old partitions")

	e.run(0, "audit", "--write-baseline", e.path("known.yaml"))
	if text, _ := os.ReadFile(e.path("known.yaml")); strings.Contains(string(text), "Gone") {
		t.Errorf("an offence that has ended is still recorded:\n%s", text)
	}
}

func TestWriteBaselineMakesAFileThatTheConfigNamesAlreadyAndSparesOthers(t *testing.T) {
	e := newFixture(t, numberedTopics("acme-Legacy_%d", 1))
	e.configure(auditedTenants + "    baseline: known.yaml\n")
	e.run(2, "audit").says("known.yaml")
	e.run(2, "audit", "-n", "nobody", "--write-baseline", e.path("known.yaml"))
	if _, err := os.Stat(e.path("known.yaml")); err == nil {
		t.Error("a run that failed left an empty baseline behind")
	}
	e.run(2, "audit", "--write-baseline", e.path("config.yaml")).says("is no baseline, so it is left alone")
	if got := e.run(0, "audit", "--write-baseline", e.path("known.yaml")); strings.Contains(got.stderr, "tolerates none") {
		t.Errorf("got %s", got.stderr)
	}
	e.run(0, "audit").says("1 tolerated")
}

func TestAuditFailsWhereItMayNotReadATopic(t *testing.T) {
	e := newFixture(t, numberedTopics("acme-shop.t%d", 1))
	e.configure(auditedTenants)
	e.fake.ControlKey(kmsg.DescribeConfigs.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		e.fake.KeepControl()
		resp := req.ResponseKind().(*kmsg.DescribeConfigsResponse)
		resp.Resources = []kmsg.DescribeConfigsResponseResource{{ErrorCode: kerr.ClusterAuthorizationFailed.Code}}
		return resp, nil, true
	})
	got := e.run(1, "audit")
	if got.says("cluster main", "CLUSTER_AUTHORIZATION_FAILED"); got.stdout != "" {
		t.Errorf("a report was printed all the same:\n%s", got.stdout)
	}
}

func BenchmarkAuditOfTenThousandTopics(b *testing.B) {
	e := newFixture(b, numberedTopics("acme-Legacy_%d", 10_000))
	e.configure(auditedTenants)
	for b.Loop() {
		e.run(1, "audit").says("10000 in violation")
	}
}

func TestRecordingNamesEachPolicyThatDoesNotUseTheBaseline(t *testing.T) {
	e := newFixture(t)
	e.configure(`
namespaces: { acme: { tenant: acme, policies: [names, sizes, quiet] } }
policies:
  names: { naming: { style: lowercase }, baseline: known.yaml }
  sizes: { partitions: { max: 3 } }
  quiet: { delete: deny }
`)
	e.create("acme-Old", 4)
	var stderr strings.Builder
	run([]string{"audit", "--config", e.path("config.yaml"), "--write-baseline", e.path("known.yaml")}, io.Discard, &stderr)
	if got := stderr.String(); !strings.Contains(got, "policy sizes tolerates none") || strings.Count(got, "tolerates none") != 1 {
		t.Errorf("got %q", got)
	}
}

func TestAuditDoesNotPassTopicsThatItMayNotSee(t *testing.T) {
	e := newFixture(t)
	e.configure("namespaces: { acme: { tenant: acme }, acorn: { tenant: acorn }, globex: { tenant: globex } }")
	e.create("globex-orders", 1)
	faults.HideTopics(e.fake, "ac")
	e.run(1, "audit").says(`namespace acme: the cluster's login needs Describe on the topics ["acme-*"]`, `["acorn-*"]`)
	e.run(0, "audit", "--namespace", "globex").says("1 topic checked")
	e.run(0, "audit", "--visible-only").says("1 topic checked")
}
