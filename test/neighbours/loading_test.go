package neighbours

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

// repeated formats a line for each number below count.
func repeated(count int, format string) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, format+"\n", i)
	}
	return lines.String()
}

// loadCost loads a config with one cluster, and returns how many MiB that allocated. No other test may run beside it.
func loadCost(dir, settings string) (*config.Config, uint64, error) {
	const base = `
clusters: { main: { bootstrap: "127.0.0.1:1", patterns: { topic: "{tenant}.{topic}" } } }
listeners: [{ address: 9192, namespace: n0 }]
`
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cfg, err := config.Parse([]byte(base+settings), dir)
	runtime.ReadMemStats(&after)
	return cfg, (after.TotalAlloc - before.TotalAlloc) >> 20, err
}

func TestATopologyThatAThousandNamespacesShareIsCompiledOnce(t *testing.T) {
	dir := t.TempDir()
	topology := "context: shop\nprojects:\n- name: web\n  topics:\n" + repeated(10_000, "  - { name: t%d, plan: gold, config: { segment.ms: 600000 } }")
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "topology.yaml"), []byte(topology), 0o600))
	const policies = `
plans: { gold: { config: { retention.ms: 86400000 } } }
policies:
  declared: &declared { topology: { files: [topology.yaml], declared_only: true } }
  others: { topics: ["other.*"], plans: { default: gold } }
`
	namespaces := func(count int) string {
		return repeated(count, "  own%d: { delete: deny }") + "namespaces:\n" + repeated(count, "  n%[1]d: { tenant: n%[1]d, policies: [declared, others, own%[1]d] }")
	}
	_, alone, err := loadCost(dir, policies+namespaces(1))
	testkit.Must(t, err)
	cfg, shared, err := loadCost(dir, policies+repeated(100, "  copy%d: *declared")+namespaces(1000))
	testkit.Must(t, err)
	t.Logf("one namespace allocates %d MiB, and 1,000 allocate %d", alone, shared)
	if shared > 3*alone {
		t.Error("sharing may at most triple that")
	}
	if last := cfg.Judge("n999"); last.Name("shop.web.t9999") != nil || last.Name("shop.web.undeclared") == nil {
		t.Error("the last namespace is not held to the topology")
	}
}

func TestALargeRegexThatIsAliasedOftenIsCompiledOnceOrRefused(t *testing.T) {
	regex := strings.Repeat("[a-z]{1000}", 20)
	anchors := fmt.Sprintf("x-regex: &regex '%[1]s'\nx-rule: &rule 'topic.name.matches(\"%[1]s\")'\n", regex) +
		"namespaces: { n0: { tenant: n0, policies: [p1999] } }\npolicies:\n"
	for name, c := range map[string]struct {
		policy, refusal string
		mostMiB         uint64
	}{
		"pattern":        {"  p%d: { naming: { pattern: *regex } }", "", 128},
		"rule":           {"  p%[1]d: { rules: [{ name: r%[1]d, require: *rule }] }", "", 128},
		"one template":   {"  p%d: { naming: { template: '{a}', segments: { a: { pattern: *regex } } } }", "", 128},
		"many templates": {"  p%[1]d: { naming: { template: 't%[1]d.{a}', segments: { a: { pattern: *regex } } } }", "more than 2000000 instructions", 1536},
	} {
		_, cost, err := loadCost(t.TempDir(), anchors+repeated(2000, c.policy))
		t.Logf("%s: %d MiB allocated", name, cost)
		if cost > c.mostMiB || (err != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: want at most %d MiB and the refusal %q, got %.300v", name, c.mostMiB, c.refusal, err)
		}
	}
}
