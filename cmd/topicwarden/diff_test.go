package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/diff"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

// diff compares old.yaml with the config, and checks the exit status.
func (e *fixture) diff(status int, flags ...string) transcript {
	e.t.Helper()
	var stdout, stderr bytes.Buffer
	if got := run(append([]string{"diff", e.path("old.yaml"), e.path("config.yaml")}, flags...), &stdout, &stderr); got != status {
		e.t.Fatalf("diff exited %d, want %d\n%s%s", got, status, &stdout, &stderr)
	}
	return transcript{e.t, stdout.String(), stderr.String()}
}

func TestDiffSaysWhatWouldHappenToExistingTopics(t *testing.T) {
	e := newFixture(t)
	e.create("acme-orders", 6)
	e.create("mill-flour", 1)
	e.create("gone-secrets", 1)
	e.configure("namespaces: { acme: { tenant: acme }, mill: { tenant: mill } }")
	testkit.Must(t, os.Rename(e.path("config.yaml"), e.path("old.yaml")))

	e.configure("policies: { '@all|<b>': { partitions: { max: 3 } } }\nnamespaces: { acme: { tenant: acme, policies: '@all|<b>' }, mill: { tenant: mill } }")
	e.diff(0, "-o", "markdown").says(`| acme | rules | policy @&#8203;all\|\<b\> applies`)
	e.diff(1, "--live").says(`! existing topic "orders" would start to offend`, "1 breaking", "the new config has breaking changes")

	e.configure("namespaces: { acme: { tenant: acme, quotas: { topics: 1, partitions: 6 } }, mill: { tenant: mill } }")
	e.diff(0, "--live")
	e.configure("namespaces: { acme: { tenant: acme, quotas: { partitions: 5 } }, mill: { tenant: mill } }")
	e.diff(1, "--live").says("! quotas it has 6 partitions, and quotas.partitions would be 5")

	e.configure("namespaces: { acme: { tenant: mill }, gone: { tenant: gone } }")
	e.diff(1, "--live").says(`topic "orders" (acme-orders) would vanish`, "topic mill-flour would change hands: it comes from mill", "topic gone-secrets exists already")
	e.diff(1, "--live", "-o", "markdown").says(`| **breaking** | acme | existing | topic "orders" (acme-orders) would vanish |`)
	if report := decodeReport[diff.Report](e.diff(1, "-o", "json")); report.Breaking == 0 || !report.Changes[0].Breaking {
		t.Errorf("got %+v", report)
	}
	e.diff(2, "--live", "--without-secrets").says("cannot be used with")
	e.configure("namespace:")
	e.diff(2).says("config.yaml:4:1")
}

// Each of the teams has two namespaces, with a grant in each, and a policy of its own.
func BenchmarkAThousandTeamFiles(b *testing.B) {
	e := &fixture{t: b, dir: b.TempDir()}
	testkit.Must(b, os.Mkdir(e.path("teams"), 0o755))
	var tenants []string
	for i := range 1000 {
		tenants = append(tenants, fmt.Sprint("team", i))
		e.write("teams/"+tenants[i]+".yaml", `
policies: { own: { delete: deny } }
namespaces:
  "{tenant}-{environment}":
    policies: [own]
    access: { grants: [{ principals: ["{tenant}-{environment}-app"], role: producer, topics: ["a.*"] }] }`)
	}
	base := `
clusters: { main: { bootstrap: "k:1", patterns: { topic: "{tenant}.{environment}.{topic}" }, sasl: { mechanism: PLAIN, username: u, password: p } } }
listeners: [{ address: 9192, sasl: {} }]
teams: { files: ["teams/*.yaml"] }
policies: { house: { naming: { style: dot.case }, partitions: { max: 12 } } }
namespaces:
  "{tenant}-{environment}":
    tenant: [` + strings.Join(tenants, ", ") + `]
    environment: [dev, prod]
    principals: ["{tenant}-{environment}-*"]
    policies: [house]
    access: { grants: [{ principals: ["{tenant}-{environment}-ci"], role: admin }] }`
	e.write("old.yaml", base)
	e.write("config.yaml", strings.NewReplacer("max: 12", "max: 24", "team999]", "team999, another]", "-ci", "-ci*").Replace(base))
	for _, args := range [][]string{{"check", "-c", e.path("config.yaml")}, {"diff", e.path("old.yaml"), e.path("config.yaml")}} {
		b.Run(args[0], func(b *testing.B) {
			for b.Loop() {
				if status := run(args, io.Discard, os.Stderr); status != 0 {
					b.Fatal("exit status", status)
				}
			}
		})
	}
}
