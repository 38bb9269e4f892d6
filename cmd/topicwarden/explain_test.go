package main

import (
	"strings"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/governance"
)

// explainable has no running cluster: explain must not need one.
func explainable(t *testing.T) *fixture {
	e := newFixture(t)
	e.configure(`
namespaces:
  acme:
    tenant: acme
    policies: [house, trial]
    exempt: ["Connect*"]
    aliases: { topics: { shop.prices: { name: globex-shop.prices, read_only: true } } }
  globex: { tenant: globex, policies: [house], patterns: { topic: "{tenant}-{topic}", mode: require } }
plans: { silver: { config: { retention.ms: "6000" } } }
policies:
  house:
    naming: { pattern: '\w+\.\w+' }
    partitions: { max: 12 }
    plans: { default: silver }
    delete: deny
  trial: { mode: audit, naming: { max_length: 20 } }
`)
	e.fake.Close()
	return e
}

func TestExplainShowsTheNameThePlanTheConfigAndEachVerdict(t *testing.T) {
	got := explainable(t).run(0, "explain", "-n", "acme", "shop.orders", "--partitions", "6", "--set", "retention.ms=+01", "--set", "cleanup.policy=delete,compact")
	const want = `namespace      acme
logical name   shop.orders
physical name  acme-shop.orders
plan           silver (default, in policy house)

SETTING         VALUE           FROM
num.partitions  6               request
cleanup.policy  compact,delete  request
retention.ms    6000            plan, in place of 1

ACTION       VERDICT  WHY
create       allowed  -
auto_create  allowed  -
write        allowed  -
delete       refused  policy house: topic "shop.orders" and its records must not be deleted

Values left to the broker's defaults are not known offline, and were not judged.
`
	if got.stdout != want {
		t.Errorf("got\n%s\nwant\n%s", got.stdout, want)
	}
}

func TestExplainExitsByWhetherCreatingBreaksARule(t *testing.T) {
	e := explainable(t)
	e.run(1, "explain", "-n", "acme", "orders").says(`create refused policy house: topic name "orders" must match`, `create would be refused for topic "orders"`)
	e.run(1, "explain", "-n", "acme", "a.b", "--partitions", "13").says("create refused", "auto_create allowed")
	e.run(1, "explain", "-n", "acme", "shop.a_name_that_is_too_long").says("create allowed policy trial:", "(audit mode)", "would be created, but")
	e.run(1, "explain", "-n", "acme", strings.Repeat("x", 245)).says("there is room for 244")
	e.run(1, "explain", "-n", "acme", "shop.prices").says("globex-shop.prices (read-only alias)", "write refused")
	e.run(0, "explain", "-n", "acme", "ConnectOffsets").says("exempt from all policies")
	e.run(0, "explain", "-n", "globex", "globex-shop.orders").says("physical name globex-shop.orders")
	e.run(1, "explain", "-n", "globex", "shop.orders").says("must have the form globex-{topic}")
}

func TestExplainPrintsJSONEvenWhenItExitsOne(t *testing.T) {
	got := decodeReport[governance.Explanation](explainable(t).run(1, "explain", "-n", "acme", "orders", "--output", "json"))
	if v := got.Verdicts[0]; got.Physical != "acme-orders" || got.Plan.Name != "silver" || v.Allowed || v.Violations[0].Rule != "naming.pattern" {
		t.Errorf("got %+v", got)
	}
}

func TestReportsRefuseBadUsageWithItsCause(t *testing.T) {
	e := explainable(t)
	for line, want := range map[string]string{
		"explain a.b":                                "choose one with --namespace",
		"explain a.b -n acne":                        `did you mean "acme"?`,
		"audit -n acne":                              `did you mean "acme"?`,
		"explain -n acme":                            "explain needs NAME",
		"explain a.b -n acme --set x":                "takes KEY=VALUE",
		"explain a.b -n acme --set x=1 --set x=2":    "gives x twice",
		"explain a.b -n acme --set num.partitions=1": "use --partitions",
		"explain a.b -n acme --partitions 0":         "at least 1",
		"explain a.b -n acme -o yaml":                "must be table or json",
		"apply -n acme":                              "no topology declares a topic in namespace acme",
	} {
		e.run(2, strings.Fields(line)...).says(want)
	}
}

func TestTablesQuoteTextThatHoldsControlCodes(t *testing.T) {
	got := explainable(t).run(0, "explain", "-n", "acme", "a.b", "--set", "x=a\x1b[2J\tboo")
	got.says(`x "a\x1b[2J\tboo" request`)
}

func TestProgressIsShownOnlyOnLongRuns(t *testing.T) {
	var short, long strings.Builder
	progressLines(&short, time.Hour)("read", 1000, 9000)
	progressLines(&long, 0)("read", 1000, 9000)
	if short.String() != "" || long.String() != "read 1000 of 9000\n" {
		t.Errorf("a short run printed %q and a long one %q", short.String(), long.String())
	}
}

func TestExplainSuggestsANameOrShowsTheExample(t *testing.T) {
	e := newFixture(t)
	e.configure(`
namespaces: { acme: { tenant: acme, policies: [house] } }
policies: { house: { naming: { pattern: '\w+\.\w+', example: "{tenant}.orders" } } }`)
	for name, want := range map[string]string{
		"shop.order-events":    `try "shop.order_events"`,
		"shop.orders.v2":       `try "shop.orders_v2"`,
		"shop orders":          `try "shop.orders"`,
		"my-shop.order-events": `try "my_shop.order_events"`,
		"ShopOrderEvents":      `try "shop.order_events"`,
		"orders":               `for example "acme.orders"`,
	} {
		e.run(1, "explain", name).says(want)
	}
}
