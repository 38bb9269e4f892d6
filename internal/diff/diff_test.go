package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/diff"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

const base = `
clusters: { main: { bootstrap: "kafka:9092", store: {}, patterns: { topic: "{tenant}.{topic}" }, sasl: { mechanism: PLAIN, username: gw, password: hunter2 }, schema_registry: { url: "http://schemas", username: sr, password: hunter7 } } }
listeners: [{ address: 9192, sasl: { mode: relay } }]
plans: { week: { config: { retention.ms: 7d } } }
namespaces:
  "{tenant}":
    tenant: [data-science, shop]
    principals: ["{tenant}-*"]
    policies: [house]
    quotas: { topics: 50 }
    access: { grants: [{ principals: ["{tenant}-app*"], role: consumer, topics: ["a.*"] }] }
  shop: { shares: { orders: { with: [data-science] } } }
  data-science: { borrows: { orders: { from: shop } } }
policies:
  house:
    delete: deny
    partitions: { min: 1, max: 12 }
    naming: { template: "{a}.{b}", segments: { a: { one_of: [x] } } }
    plans: { default: week }
    clients: { id: { prefix: app- }, min_versions: { kgo: "1.15" } }
    consume: { isolation: read_committed }
    produce: { acks: all, headers: [origin, trace], schema: { key: required, value: required } }
    subjects: { compatibility: [full] }
    rules: [{ require: "topic.partitions != 7" }, { require: "topic.partitions != 9" }]
`

func load(t *testing.T, text string) *snapshot.Snapshot {
	t.Helper()
	cfg, err := config.Parse([]byte(text), t.TempDir())
	testkit.Must(t, err)
	return snapshot.Open((*snapshot.Sealed)(cfg))
}

func TestEachChangeIsNamedAndJudged(t *testing.T) {
	const breaking, harmless = true, false
	for _, c := range []struct {
		from, to string
		breaks   bool
		want     string
	}{
		{"max: 12", `max: "12"`, harmless, "no changes"},
		{"7d", "604800000", harmless, "no changes"},
		{"science, shop]", "science, shop, mill]", harmless, "mill: the namespace is new"},
		{"science, shop]", "science, shop, data]", breaking, `data-science: principals "data-science-*" (such as "data-science-x") are shut out`},
		{"{tenant}.{topic}", "{tenant}-{topic}", breaking, "topics are stored as shop-{topic} and no longer as shop.{topic}"},
		{base[strings.Index(base, "    delete:"):], "", breaking, "policy house: delete: deny is removed"},
		{`["{tenant}-*"]`, `["{tenant}-a*"]`, breaking, "no longer enter it"},
		{`["{tenant}-*"]`, `["{tenant}-?*", "{tenant}-"]`, harmless, "may enter it"},
		{"mode: relay", "principal_claim: azp", breaking, "sasl.principal_claim changes from sub to azp"},
		{"9192", "9292", breaking, "listener 127.0.0.1:9192 is removed"},
		{"9192", "9192, advertised_host: other", breaking, "advertised_host (other) is added"},
		{"9192", "9192, broker_ports: { 0-2: 9193 }", breaking, "last_id changes from 98 to 2"},
		{"9192", "9192, broker_ports: { 0-98: 9193, 1001-1003: 9400 }", harmless, "first_id (1001) is added"},
		{"plans: { week", "teams: { files: ['*.yaml'], may_set: [scope] }\nplans: { week", harmless, "teams.may_set (scope) is added"},
		{"kafka:9092", "other:9092", breaking, "it moves from the cluster"},
		{"kafka:9092", "kafka:9092,other:9092", harmless, "clusters.main.bootstrap changes"},
		{"store: {}, ", "", breaking, "the ACLs in the store _topicwarden no longer count"},
		{"//schemas", "//others", breaking, "it leaves the schema registry at http://schemas"},
		{"hunter2", "hunter3", harmless, "sasl.password changes"},
		{"username: gw", "username: wg", breaking, "its connections will close"},
		{"role: consumer", "role: viewer", breaking, `principals "shop-app*" lose read on topic a.*`},
		{"role: consumer", "role: owner", harmless, "gain write, create"},
		{"access: { ", "access: { mode: audit, ", breaking, "access is no longer enforced"},
		{"with: [data-science]", "with: [mill]", breaking, "now stands for nothing, since shop does not offer it; it was "},
		{"with: [data-science]", "with: [data-science], access: write", breaking, "borrowed from shop to write"},
		{"  shop: { ", "  shop: { aliases: { groups: { g: { name: other } } }, ", breaking, `"g" now stands for other`},
		{"  shop: { ", "  shop: { blocked: { client_ids: [load] }, ", breaking, `client ids "load" are blocked`},
		{"  shop: { ", "  shop: { fence: writes, ", breaking, "fence changes from none to writes"},
		{"  shop: { ", "  shop: { exempt: ['tmp*'], ", breaking, `shop: policy house no longer covers some topics (such as "tmpx")`},
		{"topics: 50", "topics: 60", harmless, "quotas.topics changes from 50 to 60"},
		{"topics: 50", "", breaking, "quotas.topics (50) is removed"},
		{"house", "home", harmless, "policy house no longer applies"},
		{"[house]", "[]", breaking, "policy house no longer applies"},
		{"delete: deny", "delete: allow", breaking, "delete: deny is removed"},
		{"delete: deny", "delete: deny\n    mode: audit", breaking, "goes from enforce to audit mode"},
		{"naming: { ", "naming: { existing_topics: allow, ", breaking, "naming.existing_topics: allow is added"},
		{"one_of: [x]", "one_of: [y]", harmless, "naming.template changes"},
		{", max: 12", "", breaking, "partitions.max (12) is removed"},
		{"id: { prefix: app- }, ", "", breaking, "clients.id.prefix (app-) is removed"},
		{"1.15", "1.18", harmless, "clients.min_versions.kgo changes from 1.15 to 1.18"},
		{"read_committed", "any", breaking, "consume.isolation (read_committed) is removed"},
		{"origin, trace", "origin", breaking, "produce.headers.trace is removed"},
		{`{ require: "topic.partitions != 7" }, `, "", breaking, "1 change, 1 breaking; data-science, shop: policy house: rules `topic.partitions != 7` is removed"},
		{"hunter7", "hunter8", harmless, "clusters.main.schema_registry.password changes"},
		{"key: required, ", "", breaking, "produce.schema.key (required) is removed"},
		{"[full]", "[full, none]", harmless, "subjects.compatibility changes from full to full, none"},
		{"subjects: { compatibility: [full] }", "", breaking, "subjects.compatibility (full) is removed"},
		{`topics: ["a.*"]`, `topics: ["a.*"], subjects: ["lib/*"]`, harmless, "on subject lib/*"},
		{"7d", "1s", harmless, "plans.default changes from week (retention.ms=604800000) to week (retention.ms=1000)"},
	} {
		report := diff.Compare(load(t, base), load(t, strings.ReplaceAll(base, c.from, c.to))).Report()
		text := report.Summary()
		for _, change := range report.Changes {
			text += fmt.Sprintf("\n%s: %s", change.Whom(), change.Message)
		}
		if report.Breaking > 0 != c.breaks || !strings.Contains(text, c.want) || strings.Contains(text, "hunter") {
			t.Errorf("%q to %q: want breaking %t and %q, got %s", c.from, c.to, c.breaks, c.want, text)
		}
	}
}

func TestANewNameHidesNoBreakingChange(t *testing.T) {
	aliased := strings.Replace(base, "  shop: { ", "  shop: { aliases: { topics: { a: { name: mill.a } } }, ", 1)
	for want, next := range map[string]*strings.Replacer{
		"policy house no longer applies":                              strings.NewReplacer("house", "home", "naming: { ", "naming: { existing_topics: allow, "),
		`mill: it would own the topic mill.a, which shop uses as "a"`: strings.NewReplacer("science, shop]", "science, shop, mill]"),
	} {
		report := diff.Compare(load(t, aliased), load(t, next.Replace(aliased))).Report()
		if report.Breaking != 1 || !strings.Contains(report.Summary(), want) {
			t.Errorf("want one breaking change, %q, got %s", want, report.Summary())
		}
	}
}
