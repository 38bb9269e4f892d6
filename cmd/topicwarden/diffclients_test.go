package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/diff"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

// clientChanges runs diff --live, and returns what it says of clients, with ! before what is breaking.
func (e *fixture) clientChanges(flags ...string) (lines []string) {
	e.t.Helper()
	var stdout, stderr strings.Builder
	run(append([]string{"diff", e.path("old.yaml"), e.path("config.yaml"), "--live", "-o", "json"}, flags...), &stdout, &stderr)
	if stdout.Len() == 0 {
		e.t.Fatal(stderr.String())
	}
	for _, c := range decodeReport[diff.Report](transcript{e.t, stdout.String(), ""}).Changes {
		if c.Area == diff.Clients {
			lines = append(lines, map[bool]string{true: "! "}[c.Breaking]+c.Message)
		}
	}
	return lines
}

func TestDiffNamesTheClientsThatWouldBeRefused(t *testing.T) {
	t.Parallel()
	e := newFixture(t)
	e.create(storeTopic, 1)
	const java = "apache-kafka-java"
	e.remember("acme", "r", time.Now(), watched(
		did(activity.Client{Principal: "shop", ID: "till", Software: java, Version: "2.8.1", Host: "10.0.0.1"}, time.Hour, "write topic orders", "idempotent_write cluster kafka-cluster"),
		did(activity.Client{Principal: "mail", ID: "Mailer", Software: java, Version: "3.9.0"}, time.Hour, "read topic orders", "read group mailer"),
		did(activity.Client{Principal: "ci"}, time.Hour, "create topic orders", "delete topic scratch"),
		did(activity.Client{Principal: "shop", ID: "retired", Software: java, Version: "1.0"}, 10*day, "write topic orders"),
	))
	configure := func(policy, settings string) {
		e.configureStore("policies: { p: { " + policy + " } }\nnamespaces: { acme: { tenant: acme, policies: p, " + settings + " } }")
	}
	const (
		oldJava = `clients: { min_versions: { apache-kafka-java: "3.0" } }`
		till    = `client "till" of "shop" (apache-kafka-java 2.8.1, 10.0.0.1, last seen `
		others  = `{ principals: [shop, ci], role: admin }`
	)
	for _, c := range []struct {
		oldPolicy, policy, settings string
		flags                       []string
		want                        [][]string // what each line holds
	}{
		{policy: "partitions: { min: 50 }, produce: { acks: all }"},
		{policy: oldJava, want: [][]string{{"! " + till, "would be refused: policy p"}}},
		{policy: oldJava, flags: []string{"--since", "30d"}, want: [][]string{{`! client "retired"`}, {"! " + till}}},
		{policy: "mode: audit, " + oldJava, want: [][]string{{till, "would be reported in audit mode"}}},
		{oldPolicy: "mode: audit, " + oldJava, policy: oldJava, want: [][]string{{"! " + till}}},
		{oldPolicy: oldJava, policy: oldJava},
		{policy: `clients: { id: { pattern: "[a-z]+" } }`, want: [][]string{{`! client "" of "ci"`}, {`! client "Mailer"`}}},
		{policy: "groups: { prefix: team- }", want: [][]string{{`! client "Mailer"`, `"mailer"`}}},
		{policy: "delete: deny", want: [][]string{{`! client "" of "ci"`, "scratch"}}},
		{settings: "blocked: { principals: [mail], client_ids: [til*] }", want: [][]string{{`! client "Mailer"`, "is blocked"}, {"! " + till, "is blocked"}}},
		{settings: "access: { grants: [" + others + ", { principals: [mail], role: consumer, topics: [orders], groups: [mailer] }] }"},
		{settings: "access: { grants: [" + others + ", { principals: [mail], role: consumer, topics: [orders], groups: [x] }] }", want: [][]string{{`! client "Mailer"`, `READ on group "mailer"`}}},
		{settings: "access: { grants: [{ principals: [mail, ci], role: admin }] }", want: [][]string{{"! " + till, `WRITE on topic "orders"`, "on the cluster"}}},
	} {
		configure(c.oldPolicy, "")
		testkit.Must(t, os.Rename(e.path("config.yaml"), e.path("old.yaml")))
		configure(c.policy, c.settings)
		got := e.clientChanges(c.flags...)
		if len(got) != len(c.want) {
			t.Errorf("%+v: got %q", c, got)
			continue
		}
		for i, parts := range c.want {
			transcript{t, got[i], ""}.says(parts...)
		}
	}
	e.diff(exitUsage, "--since", "1d").says("needs --live")
}

func TestDiffKnowsConsumersIsolationAndStoredACLs(t *testing.T) {
	t.Parallel()
	e := newFixture(t)
	e.create("acme-orders", 1)
	const admin = "access: { grants: [{ principals: [ANONYMOUS], role: admin }] }"
	address, stop := e.startReplica("store: {}", admin, "")
	writeAs(t, address, "till", 10)
	for id, level := range map[string]kgo.IsolationLevel{"careful": kgo.ReadCommitted(), "hasty": kgo.ReadUncommitted()} {
		client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.ClientID(id), kgo.ConsumeTopics("orders"), kgo.FetchIsolationLevel(level), kgo.FetchMaxWait(50*time.Millisecond))
		testkit.Must(t, err)
		testkit.Must(t, client.PollFetches(t.Context()).Err())
		_, err = kadm.NewClient(client).CreateACLs(t.Context(),
			kadm.NewACLs().Allow("User:ANONYMOUS").AllowHosts("127.0.0.1").Topics("orders").Operations(kadm.OpRead).ResourcePatternType(kadm.ACLPatternLiteral))
		testkit.Must(t, err)
		client.Close()
	}
	stop()
	text, err := os.ReadFile(e.path("config.yaml"))
	testkit.Must(t, err)
	e.write("old.yaml", string(text))

	e.write("config.yaml", strings.Replace(string(text), admin, admin+", policies: p", 1)+"\npolicies: { p: { consume: { isolation: read_committed } } }")
	if got := e.clientChanges(); len(got) != 1 || !strings.HasPrefix(got[0], `! client "hasty"`) {
		t.Errorf("with read_committed: %q", got)
	}
	e.write("config.yaml", strings.Replace(string(text), "[ANONYMOUS]", "[ops]", 1))
	if got := strings.Join(e.clientChanges(), "\n"); !strings.Contains(got, `WRITE on topic "orders"`) || strings.Contains(got, "READ") {
		t.Errorf("with only the ACL: %s", got)
	}
}
