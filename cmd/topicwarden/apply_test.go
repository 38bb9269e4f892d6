package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/governance"
)

// declare gives acme a topology whose topics are "co.shop.NAME", and more settings for its namespace and policy.
func (e *fixture) declare(namespace, policy string, topics ...string) {
	e.write("topology.yaml", "context: co\nprojects: [{ name: shop, topics: ["+strings.Join(topics, ", ")+"] }]\n")
	e.configure(fmt.Sprintf(`
namespaces:
  acme: { %s tenant: acme, policies: [house] }
  globex: { tenant: globex }
plans: { silver: { config: { retention.ms: "6000", max.message.bytes: "2048" } } }
policies:
  house: { %s topology: { files: [topology.yaml] } }
`, namespace, policy))
}

func TestApplyCreatesDeclaredTopicsOnceAndADryRunNever(t *testing.T) {
	e := newFixture(t)
	e.declare("", "", `{ name: orders, plan: silver, config: { num.partitions: "3" } }`, `{ name: bare, dataType: avro }`)
	e.run(0, "apply", "-n", "acme", "--dry-run").says("co.shop.orders create planned num.partitions=3, max.message.bytes=2048, retention.ms=6000", "nothing was changed")
	e.holds(nil)

	e.run(0, "apply", "-n", "acme").says("2 topics declared, 0 in line already, 2 steps done")
	e.holds(map[string]string{"acme-co.shop.orders": "3 map[max.message.bytes:2048 retention.ms:6000]", "acme-co.shop.bare.avro": "2 map[]"})
	if again := decodeReport[governance.Applied](e.run(0, "apply", "-n", "acme", "-o", "json")); len(again.Steps) != 0 || again.Unchanged != 2 {
		t.Errorf("the second run: %+v", again)
	}
	e.run(0, "audit")
}

func TestApplyFailsAndSaysSoWithoutThePlans(t *testing.T) {
	e := newFixture(t)
	e.declare("", "", `{ name: orders, plan: silver }`)
	e.configure("namespaces: { acme: { tenant: acme, policies: [house] } }\npolicies: { house: { topology: { files: [topology.yaml] } } }")
	e.run(2, "apply").says("topology.yaml:2:", "silver", "plans")
	e.holds(nil)
}

func TestApplyGrowsAndConfiguresButNeverShrinksOrUnsets(t *testing.T) {
	e := newFixture(t)
	e.create("acme-co.shop.small", 1, "retention.ms=10", "segment.ms=7", "cleanup.policy=delete,compact")
	e.create("acme-co.shop.large", 5)
	e.declare("", "",
		`{ name: small, config: { num.partitions: "4", retention.ms: "-1", cleanup.policy: "compact,delete" } }`,
		`{ name: large, config: { num.partitions: "4", replication.factor: "3", retention.bytes: "-1" } }`)
	e.run(1, "apply", "-n", "acme", "--dry-run", "--allow-data-loss").says("3 steps planned, 2 steps refused")
	e.run(1, "apply", "-n", "acme", "--allow-data-loss").says("small configure done retention.ms: 10 -> -1 co.shop.small resize done num.partitions: 1 -> 4",
		"partitions cannot be lowered", "reassignment", "3 steps done")
	e.holds(map[string]string{
		"acme-co.shop.small": "4 map[cleanup.policy:delete,compact retention.ms:-1 segment.ms:7]",
		"acme-co.shop.large": "5 map[retention.bytes:-1]",
	})
}

func TestApplyDiscardsRecordsOnlyWithAllowDataLoss(t *testing.T) {
	for _, c := range []struct{ before, key, value string }{
		{"retention.ms=9", "retention.ms", "8"},
		{"retention.ms=-1", "retention.ms", "999999999999"},
		{"segment.ms=1", "retention.ms", "1000"}, // shorter than the broker's default
		{"segment.ms=1", "retention.bytes", "1000"},
		{"cleanup.policy=compact", "cleanup.policy", "delete"},
		{"cleanup.policy=delete", "cleanup.policy", "compact,delete"},
		{"remote.storage.enable=true", "remote.storage.enable", "false"},
	} {
		e := newFixture(t)
		e.create("acme-co.shop.t", 1, c.before)
		e.declare("", "", fmt.Sprintf(`{ name: t, config: { %s: %q, compression.type: lz4 } }`, c.key, c.value))
		e.run(1, "apply", "-n", "acme").says("pass --allow-data-loss")
		if got := e.topics()["acme-co.shop.t"].Configs; got[c.key] == c.value || got["compression.type"] != "lz4" {
			t.Errorf("%v: only the safe change must be made, got %v", c, got)
		}
		e.run(0, "apply", "-n", "acme", "--allow-data-loss")
		if got := e.topics()["acme-co.shop.t"].Configs; got[c.key] != c.value {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestApplyDeletesOnlyWhenAllowedAndOnlyWhatTheTopologyAnswersFor(t *testing.T) {
	e := newFixture(t)
	spared := map[string]string{}
	for _, name := range []string{
		"acme-co.shop.orders", "acme-co.shopping.cart", "acme-co.other.x", "globex-co.shop.old", "co.shop.old",
		"acme-co.shop.exempt", "acme-co.shop.excepted", "acme-co.shop.excepted-declared", "adopted",
	} {
		e.create(name, 1)
		spared[name] = "1 map[]"
	}
	e.create("acme-co.shop.old", 1)
	const namespace = `exempt: ["*.exempt"], aliases: { topics: { co.shop.alias: { name: adopted } } },`
	topics := []string{"{ name: orders }", "{ name: excepted-declared }"}

	e.declare(namespace, `except: ["*.excepted*"], delete: deny,`, topics...)
	e.run(1, "apply", "-n", "acme", "--allow-delete").says("co.shop.old delete refused policy house:")
	e.declare(namespace, `except: ["*.excepted*"],`, topics...)
	e.run(0, "apply", "-n", "acme").says("co.shop.old delete kept")
	e.run(0, "apply", "-n", "acme", "--allow-delete", "--dry-run").says("co.shop.old delete planned")
	e.run(0, "apply", "-n", "acme", "--allow-delete").says("co.shop.old delete done", "1 step done")
	e.holds(spared)
}

func TestApplyObeysADeleteRuleThatReadsTheTopic(t *testing.T) {
	e := newFixture(t)
	e.create("acme-co.shop.orders", 1)
	e.create("acme-co.shop.narrow", 1)
	e.create("acme-co.shop.wide", 3)
	e.declare("", `rules: [{ on: delete, require: "topic.partitions == 1" }],`, "{ name: orders }")
	e.run(1, "apply", "-n", "acme", "--allow-delete").says("co.shop.wide delete refused policy house:", "co.shop.narrow delete done")
}

func TestApplyObeysRulesAndQuotasAndGoesOnWithTheRest(t *testing.T) {
	e := newFixture(t)
	e.create("acme-co.shop.grown", 1)
	e.create("acme-undeclared", 1)
	e.declare("quotas: { topics: 3 },", "partitions: { max: 4 },",
		`{ name: a, config: { num.partitions: "5" } }`, "{ name: b }", "{ name: c }", `{ name: grown, config: { num.partitions: "5" } }`)
	e.run(1, "apply", "-n", "acme").says("co.shop.a create refused", "co.shop.c create refused quota on topics", "co.shop.grown resize refused", "3 steps refused or failed")
	e.holds(map[string]string{"acme-co.shop.b": "2 map[]", "acme-co.shop.grown": "1 map[]", "acme-undeclared": "1 map[]"})

	e.declare("", "partitions: { min: 3 },", "{ name: default }")
	e.run(1, "apply", "-n", "acme").says("co.shop.default create refused policy house:")
}

func TestApplyFollowsRequireAndAliases(t *testing.T) {
	e := newFixture(t)
	e.create("globex-prices", 1)
	topics := []string{"{ name: orders }", "{ name: prices, plan: silver }", "{ name: moved }"}
	const aliases = `aliases: { topics: { co.shop.prices: { name: globex-prices, read_only: true }, co.shop.moved: { name: legacy } } },`
	e.declare(aliases+`patterns: { topic: "{tenant}-{topic}", mode: require },`, "", topics...)
	e.run(0, "apply", "-n", "acme", "--allow-data-loss").says("acme-co.shop.orders create done")
	e.holds(map[string]string{"acme-co.shop.orders": "2 map[]", "globex-prices": "1 map[]", "legacy": "2 map[]"})
	e.declare(aliases, "", topics...)
	e.run(0, "apply", "-n", "acme").says("3 in line already")
}

func TestApplyReportsWhatTheBrokerRefusesOrLeavesOut(t *testing.T) {
	e := newFixture(t)
	e.declare("", "", "{ name: a }", "{ name: b }")
	e.fake.ControlKey(kmsg.CreateTopics.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if req.(*kmsg.CreateTopicsRequest).ValidateOnly {
			return nil, nil, false
		}
		resp := req.ResponseKind().(*kmsg.CreateTopicsResponse)
		resp.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: "acme-co.shop.a", ErrorCode: kerr.InvalidConfig.Code, ErrorMessage: kmsg.StringPtr("no such key")}}
		return resp, nil, true
	})
	e.run(1, "apply", "-n", "acme").says("co.shop.a create failed INVALID_CONFIG: no such key", "co.shop.b create failed the broker's answer leaves it out")
}

func TestApplySparesWhatJulieOpsSparesAndEveryFrameworksTopics(t *testing.T) {
	e := newFixture(t)
	e.declare("", "")
	e.write("topology.yaml", `
context: co
projects:
  - name: shop
    streams: [{ principal: "User:tally", applicationId: co.shop.tally }]
    connectors: { access_control: [{ principal: "User:sync", offset_topic: co.shop.positions }] }
    topics: [{ name: orders, dataType: avro }]
  - name: depot
    streams: [{ principal: "User:any" }]
    topics: []
`)
	spared := map[string]string{}
	for _, name := range strings.Fields(`shop.orders.avro shop.orders.avro.dlq shop.tally-sums-changelog shop.tally-scratch
		shop.positions depot.anything shop.unlisted-sums-repartition shop.connect-offsets shop.east.checkpoints.internal`) {
		e.create("acme-co."+name, 1)
		spared["acme-co."+name] = "1 map[]"
	}
	e.create("acme-co.shop.old", 1)
	e.create("acme-co.shop.old.dlq", 1)
	e.run(0, "apply", "-n", "acme", "--allow-delete").says("co.shop.unlisted-sums-repartition delete kept it is not declared, but looks like",
		"2 steps done, 3 steps kept")
	e.holds(spared)
}

func TestAnEmptyListGivesUpTheLastProjectsTopics(t *testing.T) {
	e := newFixture(t)
	e.create("acme-co.shop.old", 1)
	e.declare("", "")
	e.run(0, "apply", "-n", "acme").says("co.shop.old delete kept")
	e.run(0, "apply", "-n", "acme", "--allow-delete").says("co.shop.old delete done")
	e.run(0, "apply", "-n", "acme", "--allow-delete").says("0 topics declared")
	e.holds(nil)

	e.run(2, "apply", "-n", "globex").says("no topology declares a topic")
	e.write("topology.yaml", "context: co\nprojects: [{ name: shop, topic: [] }]")
	e.run(2, "apply", "-n", "acme").says("no topology declares a topic")
}
