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
		"warning: ALLOW ALL covers the whole namespace. Its access settings narrow that for each principal, " +
			"but only for clients that go through the gateway PRINCIPAL PERMISSION OPERATION RESOURCE PATTERN NAME",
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
		"has no store":                {"--store"},
		"choose one with --namespace": {},
		`did you mean "acme"`:         {"-n", "acmee"},
	} {
		if got, status := runACLs(t, args...); status != exitUsage || !strings.Contains(got, want) {
			t.Errorf("%v: exit %d, %s; want %q", args, status, got, want)
		}
	}
}

func TestACLsGiveTheStoreToTheGatewayAlone(t *testing.T) {
	e := &fixture{t: t, dir: t.TempDir()}
	const config = `
clusters:
  main: { bootstrap: "127.0.0.1:9092", store: {}, sasl: { mechanism: PLAIN, username: gateway, password: pw } }
namespaces:
  acme: { tenant: acme, patterns: { topic: "{tenant}.{topic}" }, principals: [orders] }
  old: { scope: rest, principals: [legacy, gateway] }
listeners: [{ address: "127.0.0.1:9192", sasl: { mode: relay } }]`
	e.write("config.yaml", config)
	onStore := func(args ...string) (lines []string) {
		for _, b := range decodeReport[aclReport](e.run(0, append(args, "-o", "json")...)).ACLs {
			if b.Name == "_topicwarden." {
				lines = append(lines, b.Principal+" "+b.Permission.String()+" "+b.Operation.String())
			}
		}
		return lines
	}
	const own = "User:gateway ALLOW CREATE,User:gateway ALLOW DESCRIBE,User:gateway ALLOW DESCRIBE_CONFIGS,User:gateway ALLOW READ,User:gateway ALLOW WRITE"
	for line, want := range map[string]string{
		"acls -n acme":                    "User:orders DENY ALL," + own,
		"acls --store":                    "User:legacy DENY ALL,User:orders DENY ALL," + own,
		"acls -n acme --principal User:*": own,
	} {
		if got := strings.Join(onStore(strings.Fields(line)...), ","); got != want {
			t.Errorf("%s: got %s", line, got)
		}
	}
	e.run(2, "acls", "-n", "old").says("cannot confine", "--store gives")
	e.write("config.yaml", strings.Replace(config, "mechanism: PLAIN, username: gateway, password: pw", "mechanism: AWS_MSK_IAM, aws: { region: eu-west-1 }", 1))
	e.run(2, "acls", "-n", "acme").says("give --gateway-principal")
	e.run(0, "acls", "-n", "acme", "--gateway-principal", "User:CN=g").says("User:CN=g ALLOW WRITE TOPIC PREFIXED _topicwarden.")
}
