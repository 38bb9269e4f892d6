package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/topicwarden/topicwarden/internal/flagconfig"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
)

const sidecarExample = "../../examples/sidecar/"

func loadFlags(t *testing.T, args ...string) *snapshot.Snapshot {
	t.Helper()
	cmd := &cobra.Command{}
	load := addConfigFlags(cmd)
	if err := cmd.ParseFlags(args); err != nil {
		t.Fatal(err)
	}
	cfg, err := load()
	if err != nil {
		t.Fatal(err)
	}
	return snapshotOf(cfg)
}

func TestFlagsAndVariablesConfigureASidecar(t *testing.T) {
	const password = "p\"${x}\\ é\n: #😀"
	t.Setenv("TOPICWARDEN_TENANT", "beaten-by-the-flag")
	t.Setenv("TOPICWARDEN_CONFIG", "beaten-by-the-flag.yaml")
	t.Setenv("TOPICWARDEN_ENVIRONMENT", "dev")
	t.Setenv("TOPICWARDEN_INSTANCE", "")
	t.Setenv("TOPICWARDEN_UPSTREAM_TLS", "true")
	t.Setenv("TOPICWARDEN_UPSTREAM_SASL_PASSWORD", password)
	s := loadFlags(t, strings.Fields(`--upstream a:1,b:2 --listen :7000 --broker-ports 5-6=7001,9=7005 --admin 7100
		--advertised-host h --tenant acme --topic-pattern {tenant}.{topic} --group-pattern {environment}.{group}
		--name-pattern [a-z]+$ --mode audit --default-plan standard --plans `+sidecarExample+`plans.yaml
		--upstream-sasl-mechanism plain --upstream-sasl-username u --log-level debug --log-format json`)...)

	ns, listener, upstream := s.Namespaces[0], s.Listeners[0], s.Clusters[0].Upstream
	got := fmt.Sprintln(s.Clusters[0].Bootstrap, listener.Address, listener.BrokerPorts, listener.AdvertisedHost, s.Admin.Address,
		ns.Topics, ns.Groups, ns.TransactionalIDs, ns.Judge.Name("A")[0].Audit, ns.Judge.Plan("a").Name, upstream.TLS != nil, upstream.SASL.Mechanism, upstream.SASL.Username, upstream.SASL.Password, s.Log)
	want := "[a:1 b:2] 127.0.0.1:7000 [{5 6 7001 false} {9 9 7005 false}] h 127.0.0.1:7100 " +
		"acme.{topic} dev.{group} acme.{transactional.id} true standard true PLAIN u [hidden] {debug json}\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if upstream.SASL.Password != password {
		t.Error("the password changed on its way")
	}
}

func TestTheTopologyFlagDeclaresTopics(t *testing.T) {
	s := loadFlags(t, "--upstream", "a:1", "--plans", "../../examples/tenants/plans.yaml", "--topology", "../../examples/tenants/topologies")
	if got := s.Namespaces[0].Judge.Plan("shop.checkout.orders").Name; got != "events" {
		t.Errorf("got plan %q", got)
	}
}

func TestAVariableThatAFileLeavesUnreadGetsAWarning(t *testing.T) {
	t.Setenv("TOPICWARDEN_CONFIG", sidecarExample+"topicwarden.yaml")
	t.Setenv("TOPICWARDEN_TENANT", "other")
	if got := fmt.Sprint(loadFlags(t).Warnings); !strings.Contains(got, "TOPICWARDEN_TENANT is set") {
		t.Errorf("got %s", got)
	}
}

func TestExitStatusAndMessageOfCheck(t *testing.T) {
	for _, c := range []struct {
		args   string
		status int
		want   string
	}{
		{"check --config " + sidecarExample + "topicwarden.yaml", 0, "ok: 1 cluster, 1 namespace, 1 listener\n"},
		{"check --upstream a:1 --listen 0.0.0.0:9192", 0, "warning: listener 0.0.0.0:9192 is open"},
		{"version", 0, "topicwarden "},
		{"completion bash", 0, "bash completion"},
		{"chekc", 2, "Did you mean this?\n\tcheck"},
		{"check extra", 2, "Run 'topicwarden check --help'"},
		{"diff a.yaml", 2, "topicwarden: diff needs OLD NEW\n"},
		{"explain a b", 2, `topicwarden: unexpected argument "b"`},
		{"check --connect --without-secrets", 2, "topicwarden: --connect cannot be used with --without-secrets\n"},
		{"--help", 0, "Run the gateway:\n  demo "},
		{"clients --help", 0, "help for clients\n\nFlags in place of a config file"},
		{"check", 2, "--config FILE, or a cluster with --upstream"},
		{"check --config lost.yaml", 2, "lost.yaml: no such file"},
		{"check --config a.yaml --tenant t", 2, "--tenant cannot be used with --config"},
		{"check --upstream a:1 --upstream-sasl-password x", 2, "unknown flag"},
		{"check --upstream a:1 --tenant t", 2, "--tenant: no pattern uses {tenant}"},
		{"check --upstream a:1 --topic-pattern {tenant}.{topic}", 2, "tenant"},
		{"check --upstream a:1 --topic-pattern=", 2, "--topic-pattern: is empty"},
		{"check --upstream a", 2, `--upstream: "a" must be host:port`},
		{"check --upstream a:1 --broker-ports 9300", 2, "must be IDS=PORT"},
		{"check --upstream a:1 --default-plan gold", 2, "--default-plan: plan \"gold\" is named, but there is no plans file"},
		{"check --upstream a:1 --upstream-tls-cert lost.pem", 2, "--upstream-tls-key: is required"},
		{"check --upstream-properties lost.properties", 2, "--upstream-properties: cannot read lost.properties"},
		{"check --upstream a:1 --upstream-sasl-mechanism AWS_MSK_IAM --upstream-aws-region eu-west-1", 0, "ok: 1 cluster"},
		{"check --upstream a:1 --upstream-sasl-mechanism OAUTHBEARER", 2, "--upstream-oauth-token-url: is required"},
		{"check --upstream a:1 --upstream-oauth-extensions logicalCluster", 2, "must be NAME=VALUE"},
		{"check --upstream a:1 --upstream-oauth-extensions a=b,auth=c", 2, "--upstream-oauth-extensions: an extension needs"},
		{"check --upstream a:1 --upstream-oauth-token-url https://a", 2, "TOPICWARDEN_UPSTREAM_OAUTH_CLIENT_SECRET or --upstream-oauth-client-secret-file"},
		{"check --upstream a:1 --upstream-sasl-username u", 2, "TOPICWARDEN_UPSTREAM_SASL_PASSWORD or --upstream-sasl-password-file"},
	} {
		var out strings.Builder
		if status := run(strings.Fields(c.args), &out, &out); status != c.status || !strings.Contains(out.String(), c.want) {
			t.Errorf("%s: got %d, %.300s; want %d, %s", c.args, status, out.String(), c.status, c.want)
		}
	}
}

func TestEveryCommandHasAnExampleAndIsInTheDocsWithItsFlags(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	var words []string
	for _, s := range flagconfig.Settings() {
		if s.EnvironmentOnly {
			words = append(words, s.Variable())
		}
	}
	for commands := newRootCommand().Commands(); len(commands) > 0; commands = commands[1:] {
		cmd := commands[0]
		if commands = append(commands, cmd.Commands()...); cmd.HasSubCommands() {
			continue
		}
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		words = append(words, cmd.CommandPath())
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { words = append(words, "--"+flag.Name) })
	}
	for _, word := range words {
		if !strings.Contains(string(page), word) {
			t.Errorf("docs/reference/commands.md lacks %s", word)
		}
	}
}

func TestAMistakeInAKeyFileNamesTheFlagThatMendsIt(t *testing.T) {
	ca := certs.NewAuthority(t)
	pair := ca.Issue(t, "app")
	store := pair.KeyStore(t, "secret")
	for want, flags := range map[string][]string{
		"password as --upstream-tls-key-password-file":    {"--upstream-tls-cert", pair.Cert, "--upstream-tls-key", pair.EncryptedKey(t, "secret")},
		"that as --upstream-tls-keystore-password-file":   {"--upstream-tls-keystore", store},
		"that as --upstream-tls-truststore-password-file": {"--upstream-tls-truststore", ca.TrustStore(t, "secret")},
		"name it in --upstream-tls-keystore":              {"--upstream-tls-cert", store, "--upstream-tls-key", pair.Key},
	} {
		var out strings.Builder
		if status := run(append([]string{"check", "--upstream", "a:1"}, flags...), &out, &out); status != 2 || !strings.Contains(out.String(), want) {
			t.Errorf("got %d, %.300s; want %s", status, out.String(), want)
		}
	}
}

func TestEveryCommandButVersionIsListedUnderAJob(t *testing.T) {
	for _, cmd := range newRootCommand().Commands() {
		if cmd.GroupID == "" && cmd.Name() != "version" {
			t.Errorf("%s is in no group", cmd.Name())
		}
	}
}
