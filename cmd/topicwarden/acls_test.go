package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func runACLs(t *testing.T, args ...string) (output string, status int) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(`
clusters:
  main:
    bootstrap: 127.0.0.1:9092
    patterns: { topic: "{tenant}.{topic}" }
    sasl: { mechanism: PLAIN, username: gateway, password: pw }
namespaces:
  acme:
    tenant: acme
    principals: [orders, "acme-*"]
    aliases:
      topics:
        old: { name: legacy_orders }
        prices: { name: globex.prices, read_only: true }
        frozen: { name: acme.archive, read_only: true }
      groups: { billing: { name: legacy-billing } }
  globex: { tenant: globex, principals: ["globex-*"] }
  suffixed: { tenant: x, environment: dev, patterns: { topic: "{tenant}.{topic}.{environment}" }, principals: [x] }
listeners:
  - { address: 127.0.0.1:9192, sasl: { mode: relay } }
`), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	status = run(append([]string{"acls", "--config", path}, args...), &out, &out)
	return strings.Join(strings.Fields(out.String()), " "), status
}

func TestACLsCoverPatternsAndAliases(t *testing.T) {
	want := strings.Join([]string{
		"PRINCIPAL PERMISSION OPERATION RESOURCE PATTERN NAME",
		"ALLOW ALL TOPIC PREFIXED acme.",
		"DENY WRITE TOPIC LITERAL acme.archive",
		"DENY CREATE TOPIC LITERAL acme.archive",
		"DENY DELETE TOPIC LITERAL acme.archive",
		"DENY ALTER TOPIC LITERAL acme.archive",
		"DENY ALTER_CONFIGS TOPIC LITERAL acme.archive",
		"ALLOW ALL TOPIC LITERAL legacy_orders",
		"ALLOW READ TOPIC LITERAL globex.prices",
		"ALLOW DESCRIBE_CONFIGS TOPIC LITERAL globex.prices",
		"ALLOW ALL GROUP PREFIXED acme.",
		"ALLOW ALL GROUP LITERAL legacy-billing",
		"ALLOW ALL TRANSACTIONAL_ID PREFIXED acme.",
	}, " User:orders ")
	if got, status := runACLs(t, "-n", "acme", "-o", "table"); got != want || status != 0 {
		t.Errorf("exit %d:\n got %s\nwant %s", status, got, want)
	}
	got, _ := runACLs(t, "--namespace", "globex", "--principal", "User:CN=a,O=b", "--output", "json")
	if !strings.Contains(got, `{ "principal": "User:CN=a,O=b", "permission": "ALLOW", "operation": "ALL", "resource": "TOPIC", "pattern": "PREFIXED", "name": "globex." }`) {
		t.Errorf("got %s", got)
	}
}

func TestACLsRefusesWhatWouldNotConfine(t *testing.T) {
	for want, args := range map[string][]string{
		"a prefix and no suffix":      {"--namespace", "suffixed"},
		"give --principal":            {"--namespace", "globex"},
		"a type and a name":           {"--namespace", "acme", "--principal", "orders"},
		"choose one with --namespace": {},
		`did you mean "acme"`:         {"-n", "acmee"},
	} {
		if got, status := runACLs(t, args...); status != exitUsage || !strings.Contains(got, want) {
			t.Errorf("%v: exit %d, %s; want %q", args, status, got, want)
		}
	}
}
