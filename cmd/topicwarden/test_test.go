package main

import (
	"encoding/xml"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// guarded has permissions, write rules, shares and a fence, and no running cluster.
func guarded(t *testing.T) *fixture {
	e := &fixture{t: t, dir: t.TempDir()}
	for _, name := range []string{"config.yaml", "tests.yaml"} {
		text, err := os.ReadFile("testdata/guarded/" + name)
		testkit.Must(t, err)
		e.write(name, string(text))
	}
	return e
}

func TestEveryKindOfQuestionGetsItsVerdict(t *testing.T) {
	e := guarded(t)
	e.run(0, "test", "--without-secrets", e.path("tests.yaml")).says("ok: 45 tests")
	e.run(2, "test", e.path("tests.yaml")).says("users.yaml")
}

func TestAFailedTestSaysWhereAndWhyInTextAndInJUnit(t *testing.T) {
	e := guarded(t)
	e.write("wrong.yaml", `version: 1
tests:
  - { name: "a <b> & c", principal: mailer, operation: read, topic: shop.orders, expect: refused }
  - { operation: create, topic: orders, expect: refused, rule: partitions }
  - { operation: read, group: Mailer, expect: allowed }
  - { operation: read, group: mailer, expect: allowed }
`)
	e.run(1, "test", "--without-secrets", "-n", "shop", "--junit", e.path("out.xml"), e.path("wrong.yaml")).says(
		"wrong.yaml:3:5: a <b> & c expected refused, got allowed permitted by the grant at "+e.path("config.yaml")+":14:11",
		"must be read with isolation.level=read_committed Stored ACLs were not read", "Rules on client ids were not judged",
		`wrong.yaml:4:5: create topic "orders" in shop expected refused by partitions, got refused by another rule naming.pattern: policy house:`,
		"expected allowed, got audited groups.style:", "3 of 4 tests failed")
	text, err := os.ReadFile(e.path("out.xml"))
	testkit.Must(t, err)
	var report junitReport
	testkit.Must(t, xml.Unmarshal(text, &report))
	if s := report.Suites[0]; s.Tests != 4 || s.Failures != 3 || s.Cases[0].Name != "a <b> & c" || s.Cases[0].Failure == nil || s.Cases[3].Failure != nil {
		t.Errorf("got %s", text)
	}
}

func TestATestThatWouldAssertLessThanItSaysIsAMistake(t *testing.T) {
	e := guarded(t)
	one := func(keys string) string { return "version: 1\nnamespace: shop\ntests: [{ " + keys + " }]" }
	for text, want := range map[string]string{
		"":                      "has the keys version and tests",
		"version: 2":            "reads version 1",
		"version: 1\ntests: []": "the list is empty",
		"version: 1\ntests: [{ operation: read, topic: a, expect: allowed }]":  "namespace: is required where the config has several",
		one("operation: read, topic: a"):                                       "wrong.yaml:3:9: tests[0].expect: is required",
		one("operation: raed, topic: a, expect: allowed"):                      `did you mean "read"?`,
		one("operation: write, group: a, expect: allowed"):                     `a group has no operation "write"`,
		one("operation: read, topic: a, group: b, expect: allowed"):            "exactly one of",
		one("operation: read, topic: a, acks: 1, expect: allowed"):             `operations ["write"]`,
		one("operation: write, topic: a, acks: 2, expect: allowed"):            "acks must be 0, 1 or all",
		one("operation: read, topic: a, principle: b, expect: allowed"):        `did you mean "principal"?`,
		one("operation: read, topic: a, principal: , expect: allowed"):         "principal: has no value",
		one("operation: read, topic: a, principal: 'User:b', expect: refused"): `write "b"`,
		one("operation: read, topic: a, memberships: b, expect: allowed"):      "need a principal",
		one("operation: read, topic: a, expect: allowed, rule: delete"):        "needs expect: refused",
		one("operation: read, topic: a, expect: allowed, namespace: shpo"):     `did you mean "shop"?`,
	} {
		e.write("wrong.yaml", text)
		e.run(2, "test", "--without-secrets", e.path("wrong.yaml")).says(want)
	}
}

func TestExplainSaysWhichGrantPermitsAndWhatAWriteNeeds(t *testing.T) {
	e := guarded(t)
	explain := func(status int, line string) transcript {
		return e.run(status, append(strings.Fields(line), "--without-secrets")...)
	}
	explain(0, "explain -n shop shop.orders").says(`write allowed policy writes requires acks=all; idempotence; compression zstd; a key; the headers ["origin"]`,
		"Permissions were not judged")
	explain(1, "explain -n shop shop.orders --principal mailer").says(
		`write refused principal "mailer" lacks WRITE on topic "shop.orders": no grant allows it`,
		"read allowed permitted by the grant at "+e.path("config.yaml")+":14:11", "Stored ACLs were not read")
	explain(0, "explain -n shop shop.orders --operation write --acks all --idempotent --key --headers origin").says("requires compression zstd; partitioning by murmur2")
	explain(1, "explain -n shop shop.orders --operation write --key=false --headers=").says("needs a key", `needs the header "origin"`)
	explain(0, "explain -n shop --resource group mailer --principal mailer").says("physical name shop-mailer", "delete refused")
	explain(0, "explain -n stats orders --operation read").says("shop-shop.orders (borrowed from shop)")
	explain(2, "explain -n shop a.b --resource queue").says("--resource must be")
}

func TestTheTestsInTheDocsPass(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/commands.md")
	testkit.Must(t, err)
	e := &fixture{t: t, dir: t.TempDir()}
	e.write("tests.yaml", regexp.MustCompile("(?s)title=\"tests.yaml\"\n(.*?)```").FindStringSubmatch(string(page))[1])
	var out strings.Builder
	if status := run([]string{"test", "-c", "../../examples/environments/topicwarden.yaml", e.path("tests.yaml")}, &out, &out); status != 0 {
		t.Error(&out)
	}
}
