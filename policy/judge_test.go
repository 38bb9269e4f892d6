package policy_test

import (
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/policy"
)

// judgeCall calls one method of a judge. The functions below make one for each method.
type judgeCall func(*policy.Judge) policy.Verdict

func named(name string) judgeCall {
	return func(j *policy.Judge) policy.Verdict { return j.Name(name) }
}

func created(t policy.Topic) judgeCall {
	return func(j *policy.Judge) policy.Verdict { return j.Create(creating(t)).Verdict }
}

func calling(method func(*policy.Judge, string) policy.Verdict, name string) judgeCall {
	return func(j *policy.Judge) policy.Verdict { return method(j, name) }
}

func batchOf(size int) judgeCall {
	return func(j *policy.Judge) policy.Verdict { return j.BatchLimit("t").Exceeded(size) }
}

type ruleCase struct {
	rule       string
	policy     rule.Policy
	pass, fail judgeCall
	message    string
}

func everyRule() []ruleCase {
	template := rule.Convention{Template: must(rule.CompileTemplate("{team}.{product}.{kind}", map[string]rule.Segment{
		"team": {OneOf: []string{"shop", "billing"}}, "product": {Pattern: must(rule.CompilePattern("^[a-z]+$"))},
	}))}
	naming := func(c rule.Convention) rule.Policy { return rule.Policy{Naming: c} }
	topic := existing("t")
	return []ruleCase{
		{"naming.pattern", naming(matching(`\w+\.\w+`)), named("a.b"), named("invalid"), `topic name "invalid" must match \w+\.\w+`},
		{"naming.pattern", naming(matching(`[a-z]+`)), calling((*policy.Judge).Write, "a"), calling((*policy.Judge).Write, "a1"), `topic name "a1" must match [a-z]+`},
		{"naming.template", naming(template), named("shop.cart.a.b"), named("shop.cart."), `topic name "shop.cart." must have the form {team}.{product}.{kind}`},
		{"naming.template", naming(template), named("billing.a.b"), named("hr.a.b"), `topic name "hr.a.b" must have the form {team}.{product}.{kind}, where team is one of shop, billing, not "hr"`},
		{"naming.template", naming(template), named("shop.a.b"), named("shop.a1.b"), `topic name "shop.a1.b" must have the form {team}.{product}.{kind}, where product matches ^[a-z]+$, unlike "a1"`},
		{"naming.style", naming(rule.Convention{Style: "lowercase"}), named("a-b_c"), named("A-b"), `topic name "A-b" must be lowercase; try "a-b"`},
		{"naming.style", naming(rule.Convention{Style: "snake_case"}), named("a_1"), named("MortgageDetails"), `topic name "MortgageDetails" must be snake_case: words of a-z and 0-9 joined by "_"; try "mortgage_details"`},
		{"naming.style", naming(rule.Convention{Style: "kebab-case"}), named("a-b"), named("HTTPServer_logs"), `topic name "HTTPServer_logs" must be kebab-case: words of a-z and 0-9 joined by "-"; try "http-server-logs"`},
		{"naming.style", naming(rule.Convention{Style: "dot.case"}), named("a.b"), named("a..b"), `topic name "a..b" must be dot.case: words of a-z and 0-9 joined by "."; try "a.b"`},
		{"naming.prefix", naming(rule.Convention{Prefix: "{environment}", Style: "snake_case"}), named("dev_a"), named("a"), `topic name "a" must start with "dev"; try "dev_a"`},
		{"naming.prefix", naming(rule.Convention{Prefix: "{environment}-", Style: "snake_case"}), named("dev-a_b"), named("a_b"), `topic name "a_b" must start with "dev-"; try "dev-a_b"`},
		{"naming.prefix", naming(rule.Convention{Prefix: "{environment}"}), named("dev.a"), named("dev."), `topic name "dev." must have a name of its own after the prefix "dev"`},
		{"naming.suffix", naming(rule.Convention{Suffix: "_topic"}), named("a_topic"), named("a"), `topic name "a" must end with "_topic"; try "a_topic"`},
		{"naming.suffix", naming(rule.Convention{Suffix: "_topic"}), named("a_topic"), named("_topic"), `topic name "_topic" must have a name of its own before the suffix "_topic"`},
		{"naming.min_length", naming(rule.Convention{MinLength: 3}), named("abc"), named("ab"), `topic name "ab" must have at least 3 characters, not 2`},
		{"naming.max_length", naming(rule.Convention{MaxLength: 3}), named("abc"), named("abcd"), `topic name "abcd" must have at most 3 characters, not 4`},
		{"naming.mixed_separators", naming(rule.Convention{DenyMixedSeparators: true}), named("a.b-c"), named("a.b_c"), `topic name "a.b_c" must not hold both "." and "_", which collide in metrics; try "a_b_c"`},
		{"groups.pattern", rule.Policy{Groups: matching("[a-z]+"), Topics: globsOf("other")}, calling((*policy.Judge).Group, "g"), calling((*policy.Judge).Group, "G"), `group id "G" must match [a-z]+; try "g"`},
		{"transactional_ids.pattern", rule.Policy{TransactionalIDs: matching("[a-z]+")}, calling((*policy.Judge).TransactionalID, "x"), calling((*policy.Judge).TransactionalID, "x\n1"), `transactional id "x\n1" must match [a-z]+`},
		{"auto_create", rule.Policy{DenyAutoCreate: true, Except: globsOf("tmp.*")}, calling((*policy.Judge).AutoCreate, "tmp.a"), calling((*policy.Judge).AutoCreate, "t"), `topic "t" must be created before it is used`},
		{"delete", rule.Policy{DenyDelete: true, Topics: globsOf("t")}, calling((*policy.Judge).Delete, "tmp"), calling((*policy.Judge).Delete, "t"), `topic "t" and its records must not be deleted`},
		{"partitions", rule.Policy{Partitions: between(rule.PartitionsKey, "1", "6")}, created(sized(topic, 6, 1)), created(sized(topic, -1, 1)), `partitions of topic "t" must be from 1 to 6, not 12`},
		{"partitions", rule.Policy{Partitions: must(rule.NewBound(rule.PartitionsKey, "", "", []string{"3", "6"}))}, created(topic), created(sized(topic, 4, 1)), `partitions of topic "t" must be one of "3", "6", not 4`},
		{"replication_factor", rule.Policy{ReplicationFactor: between(rule.ReplicationFactorKey, "3", "")}, created(topic), created(sized(topic, 1, -1)), `replication factor of topic "t" must be at least 3, not 1`},
		{"configs.retention.ms", rule.Policy{Configs: []rule.Bound{between("retention.ms", "", "7d")}}, created(topic), created(existing("t", "retention.ms=-1")), `retention.ms of topic "t" must be at most 7d (604800000), not -1 (unlimited)`},
		{"configs.local.retention.ms", rule.Policy{Configs: []rule.Bound{between("local.retention.ms", "", "1000")}}, created(existing("t", "retention.ms=5")), created(topic), `local.retention.ms of topic "t" must be at most 1000, not the broker's default of 604800000`},
		{"plan.retention.ms", rule.Policy{DefaultPlan: planOf("gold", "retention.ms=5"), OnConflict: rule.Reject}, created(existing("t", "retention.ms=5")), created(existing("t", "retention.ms=6")), `plan gold sets retention.ms of topic "t" to 5, not 6`},
		{"plan.num.partitions", rule.Policy{Topology: declare("t", nil, "num.partitions=3"), OnConflict: rule.Reject}, created(topic), created(sized(topic, 4, 1)), `the topology sets num.partitions of topic "t" to 3, not 4`},
		{"plan.replication.factor", rule.Policy{DefaultPlan: planOf("gold", "replication.factor=3"), OnConflict: rule.Reject}, created(topic), created(sized(topic, 4, 1)), `plan gold sets replication.factor of topic "t" to 3, not 1`},
		{"plan.batch_size", rule.Policy{Assign: assign("t", planOf("gold", "max.message.bytes=100"))}, batchOf(100), batchOf(101), `plan gold allows batches of at most 100 bytes on topic "t", not 101`},
		{"topology.declared_only", rule.Policy{Topology: declare("t", nil), DeclaredOnly: true}, created(topic), created(existing("u")), `topic "u" must be declared in the topology`},
		{"rules.1", rule.Policy{Expressions: celRule("topic.partitions <= 3")}, created(topic), created(sized(topic, 4, 1)), `topic "t": not so`},
	}
}

func TestEachRulePassesRefusesAndAudits(t *testing.T) {
	for _, c := range everyRule() {
		t.Run(c.rule, func(t *testing.T) {
			for _, audit := range []bool{false, true} {
				c.policy.Audit = audit
				j := judgeWith(c.policy)
				wantViolations(t, c.pass(j))
				v := c.fail(j)
				if len(v) != 1 || v[0].Policy != "p" || v[0].Rule != c.rule || v[0].Message != "policy p: "+c.message {
					t.Fatalf("want %s, got %+v", c.message, v)
				}
				if refused := v.Refusal() != nil; refused == audit {
					t.Errorf("audit: %v, refused: %v", audit, refused)
				}
			}
		})
	}
}

func TestARefusalSkipsAuditedViolations(t *testing.T) {
	j := judgeWith(rule.Policy{Audit: true, DenyDelete: true}, rule.Policy{DenyDelete: true})
	if v := j.Delete("t"); len(v) != 2 || v.Refusal() != &v[1] {
		t.Fatalf("got %+v", v)
	}
}

func TestASuggestionSatisfiesEveryPolicy(t *testing.T) {
	j := judgeWith(rule.Policy{Naming: rule.Convention{Style: "lowercase"}}, rule.Policy{Naming: matching(`\w+\.\w+`)})
	if got := j.Name("ShopOrders")[0].Message; got != `policy p: topic name "ShopOrders" must be lowercase; try "shop.orders"` {
		t.Fatal(got)
	}
}

func TestAPatternMatchesTheWholeName(t *testing.T) {
	j := judgeWith(rule.Policy{Naming: matching(`[a-z]+\.v[0-9]+|tmp`)})
	for name, want := range map[string]bool{"orders.v1": true, "tmp": true, "Xorders.v1": false, "orders.v1-x": false, "xtmp": false, "tmp\n": false} {
		if got := j.Name(name) == nil; got != want {
			t.Errorf("%q passes: %v", name, got)
		}
	}
}

func TestAPrefixNeedsItsNamespaceValue(t *testing.T) {
	_, err := policy.NewJudge(namespaceWith(rule.Policy{Naming: rule.Convention{Prefix: "{instance}."}}))
	if err == nil || err.Error() != `policy p: prefix "{instance}." needs the namespace's instance, which is not set` {
		t.Fatal(err)
	}
}

func TestFrameworksOwnTopicsAreOutsideRulesAndPlans(t *testing.T) {
	strict := rule.Policy{Naming: matching(`[a-z]+`), DenyDelete: true, DenyAutoCreate: true, Assign: assign("*", planOf("gold", "max.message.bytes=1"))}
	for framework, names := range map[string][]string{
		"streams":         {"app-KSTREAM-AGGREGATE-STATE-STORE-0000000003-changelog", "app-by-key-repartition", "app-KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE-0000000014-topic"},
		"Connect":         {"connect-configs", "docker-connect-offsets", "_connect-status"},
		"mirrormaker":     {"mm2-offset-syncs.west.internal", "west.checkpoints.internal", "heartbeats"},
		"schema-registry": {"_schemas"},
	} {
		ns := namespaceWith(strict)
		ns.Exempt = must(rule.Framework(framework))
		j := must(policy.NewJudge(ns))
		wantViolations(t, j.Name("Ordinary"), "naming.pattern")
		for _, name := range names {
			out := j.Create(creating(existing(name)))
			if out.Verdict != nil || len(out.Topic.Configs) > 0 || j.Governs(name) || j.Write(name) != nil ||
				j.Delete(name) != nil || j.AutoCreate(name) != nil || j.BatchLimit(name).Exceeded(2) != nil {
				t.Errorf("%s is not exempt under %s: %+v", name, framework, out)
			}
		}
	}
}

func TestABaselineToleratesExactlyTheViolationsThatItLists(t *testing.T) {
	j := judgeWith(rule.Policy{
		Naming: matching("[a-z]+"), Partitions: between(rule.PartitionsKey, "", "2"),
		Baseline: rule.Baseline{
			{Namespace: "acme-dev", Topic: "Old", Rule: "naming.pattern"}:        true,
			{Namespace: "acme-prod", Topic: "Elsewhere", Rule: "naming.pattern"}: true,
		},
	})
	violations, tolerated := j.Existing(existing("Old"))
	wantViolations(t, violations, "partitions")
	wantViolations(t, tolerated, "naming.pattern")
	wantViolations(t, j.Write("Old"))
	wantViolations(t, j.Write("Elsewhere"), "naming.pattern")
	wantViolations(t, j.Name("Old"), "naming.pattern")
}

func TestExistingTopicsAllowLetsWritesThroughButNotCreation(t *testing.T) {
	j := judgeWith(rule.Policy{Naming: matching("[a-z]+"), AllowExisting: true})
	wantViolations(t, j.Write("Old"))
	wantViolations(t, j.Name("Old"), "naming.pattern")
}

func TestAQuotaRefusesOnlyWhatWouldExceedIt(t *testing.T) {
	j := must(policy.NewJudge(rule.Namespace{MaxTopics: 2, MaxPartitions: 10, Exempt: globsOf("*")}))
	if !j.HasQuota() || judgeWith().HasQuota() {
		t.Error("HasQuota is wrong")
	}
	wantViolations(t, j.Quota("t", policy.Usage{Topics: 1, Partitions: 4}, policy.Usage{Topics: 1, Partitions: 6}))
	wantViolations(t, j.Quota("t", policy.Usage{Topics: 2, Partitions: 4}, policy.Usage{Topics: 1, Partitions: 7}), "quotas.topics", "quotas.partitions")
	wantViolations(t, j.Quota("t", policy.Usage{Topics: 5, Partitions: 5}, policy.Usage{Partitions: 1}))
}

func TestAClientThatCopiesAUnitFromAMessageIsToldWhy(t *testing.T) {
	j := judgeWith(rule.Policy{Configs: []rule.Bound{between("retention.ms", "", "7d")}})
	for value, hinted := range map[string]bool{"2d": true, "soon": false} {
		topic := policy.Topic{Name: "t", Partitions: 1, ReplicationFactor: 1, Configs: map[string]string{"retention.ms": value}}
		if v := j.Create(policy.Creation{Topic: topic}).Verdict; len(v) != 1 || strings.Contains(v[0].Message, "without a unit") != hinted {
			t.Errorf("%s: got %v", value, v)
		}
	}
}

func TestASuggestionIsANameThatKafkaTakes(t *testing.T) {
	j := judgeWith(rule.Policy{Naming: rule.Convention{Style: "lowercase"}})
	for name, want := range map[string]string{"Shop Orders": `; try "shop_orders"`, "Café": "must be lowercase"} {
		if got := j.Name(name)[0].Message; !strings.HasSuffix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
