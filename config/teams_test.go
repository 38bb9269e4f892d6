package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

const teamsBase = `
clusters: { main: { bootstrap: "kafka:9092", patterns: { topic: "{tenant}.{environment}.{topic}" } } }
teams: { files: ["teams/*.yaml"], may_set: [frameworks, quotas.topics] }
plans: { silver: { config: { retention.ms: 1000 } } }
policies: { house: { delete: deny, plans: { default: silver } } }
namespaces:
  "{tenant}-{environment}":
    tenant: [shop, mill]
    environment: [dev, prod]
    policies: [house]
    quotas: { topics: 5, partitions: 50 }
    blocked: { principals: [thief] }
    access: { grants: [{ principals: ["{tenant}-ci"], role: admin }] }
listeners: [{ address: 9192, namespace: shop-dev }]
`

const shopsFile = `
policies:
  strict: { auto_create: deny }
namespaces:
  "shop-{environment}":
    access: { grants: [{ principals: ["app-{environment}"], role: viewer }] }
  shop-prod:
    policies: [strict]
    frameworks: [streams]
    quotas: { topics: 9 }
    blocked: { principals: [runaway] }
    shares: { orders: { with: [mill-prod] } }
`

func policyNames(ns *snapshot.Namespace) (names []string) {
	for _, p := range ns.Rules.Policies {
		names = append(names, p.Name)
	}
	return names
}

func TestATeamsFileAddsToTheBase(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "teams/shop.yaml", shopsFile)
	write(t, dir, "teams/mill.yaml", "policies: { strict: {} }\nnamespaces: { mill-prod: { policies: strict, borrows: { orders: { from: shop-prod } } } }")
	s := parse(t, teamsBase, dir)
	shop, mill := s.Namespace("shop-prod"), s.Namespace("mill-prod")
	equal(t, "warnings", s.Warnings, nil)
	equal(t, "policies", append(policyNames(shop), policyNames(mill)...), []string{"house", "shop/strict", "house", "mill/strict"})
	equal(t, "quotas", []int{shop.Rules.MaxTopics, shop.Rules.MaxPartitions, mill.Rules.MaxTopics}, []int{9, 50, 5})
	equal(t, "blocked", fmt.Sprint(shop.Blocked.Principals, mill.Blocked.Principals), "[thief runaway] [thief]")
	equal(t, "borrowed", mill.Topics.Aliases()["orders"].Name, "shop.prod.orders")
	for who, want := range map[string]bool{"shop-ci": true, "app-prod": true, "app-dev": false} {
		equal(t, who, shop.Access.For(&access.Principal{Names: []string{who}}, nil).Allows(access.Describe, access.Topic, "a"), want)
	}

	write(t, dir, "teams/shop.yaml", "namespaces: { shop-prod: { policies: [], access: { grants: }, blocked: { principals: [] }, quotas: } }")
	shop = parse(t, teamsBase, dir).Namespace("shop-prod")
	equal(t, "what is left", []int{len(shop.Rules.Policies), len(shop.Access.Grants), len(shop.Blocked.Principals), shop.Rules.MaxTopics}, []int{1, 1, 1, 5})
}

func TestATeamsFileIsNotTrusted(t *testing.T) {
	t.Setenv("PASSWORD", "hunter2")
	own := func(settings string) string { return "namespaces: { shop-prod: { " + settings + " } }" }
	topology := func(path string) string { return "policies: { p: { topology: { files: ['" + path + "'] } } }" }
	for file, want := range map[string]string{
		own("scope: cluster"):                                         "a team may set only",
		own("patterns: { topic: '{topic}' }"):                         "a team may set only",
		own("aliases: { topics: { a: { name: mill.prod.a } } }"):      "a team may set only",
		own("principals: ['*']"):                                      "a team may set only",
		own("tenant: mill"):                                           "a team may set only",
		own("exempt: ['*']"):                                          "a team may set only",
		own("<<: { fence: none }"):                                    "a team may set only",
		own("access: { mode: audit }"):                                "access.mode: a team may set only",
		own("quotas: { partitions: 999 }"):                            "quotas.partitions: a team may set only",
		own("quotas: 7"):                                              "must be keys and values",
		own("policies: [theirs]"):                                     `unknown policy "theirs"`,
		own("policies: [mill/theirs]"):                                `unknown policy "mill/theirs"`,
		own("blocked: { principals: ['${PASSWORD}'] }"):               "cannot use variables",
		"namespaces: { mill-prod: { blocked: { principals: '*' } } }": `team shop has no namespace "mill-prod"`,
		"namespaces: { shop-test: {} }":                               `team shop has no namespace "shop-test"`,
		"policies: { house: {} }":                                     "a team cannot replace",
		"listeners: []":                                               `unknown key "listeners"`,
		"policies: { p: { baseline: ../secret.yaml } }":               "only files in its own folder",
		topology("../secret.yaml"):                                    "only files in its own folder",
		topology("DIR/secret.yaml"):                                   "only files in its own folder",
		topology("link.txt"):                                          "leads out of the folder",
		topology("up/secret.yaml"):                                    "leads out of the folder",
		topology("links"):                                             "leads out of the folder",
		topology("bare.txt") + "\n" + own("policies: [p]"):            "gets no plan here and plan silver from policy house",
	} {
		dir := t.TempDir()
		write(t, dir, "secret.yaml", "hunter2: 1")
		write(t, dir, "teams/mill.yaml", "policies: { theirs: {} }")
		write(t, dir, "teams/bare.txt", "{ context: c, special_topics: [{ name: free }] }")
		write(t, dir, "teams/links/.keep", "")
		write(t, dir, "teams/shop.yaml", strings.ReplaceAll(file, "DIR", dir))
		for link, target := range map[string]string{"link.txt": "../secret.yaml", "up": "..", "links/a.yaml": "../../secret.yaml"} {
			symlink(t, target, filepath.Join(dir, "teams", link))
		}
		_, err := config.Parse([]byte(teamsBase), dir)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, "shop.yaml:") || strings.Contains(got, "hunter2") {
			t.Errorf("%s\ngot  %v\nwant %s", file, err, want)
		}
	}
}

func symlink(t *testing.T, target, path string) {
	t.Helper()
	testkit.Must(t, os.Symlink(target, path))
}

func TestMistakesAroundTeamsFilesAreNamed(t *testing.T) {
	for _, c := range []struct{ path, text, from, to, want string }{
		{"teams/shpo.yaml", "", "", "", `no namespace has the tenant "shpo"; did you mean "shop"?`},
		{"other/shop.yaml", "", "", "", "teams: no such file or directory"},
		{"teams/shop.yaml", "", "frameworks,", "framework,", `did you mean "frameworks"?`},
		{"teams/shop.yaml", "", "frameworks,", "tenant,", "only the base config can say which namespaces there are"},
		{"teams/shop.yaml", "policies: { own: {} }", "[house]", "[own]", `unknown policy "own"`},
		{"shop.yaml", "policies: { own: { baseline: password.txt } }", "teams/*", "shop", "its folder holds the base config"},
	} {
		dir := t.TempDir()
		write(t, dir, c.path, c.text)
		if _, err := config.Parse([]byte(strings.Replace(teamsBase, c.from, c.to, 1)), dir); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	dir := t.TempDir()
	write(t, dir, "teams/mill.yaml", "")
	write(t, dir, "teams/Shop.yml", "")
	if got := parse(t, teamsBase, dir).Warnings; len(got) != 1 || !strings.Contains(got[0], "Shop.yml is not read") {
		t.Errorf("a file that teams.files misses: %q", got)
	}
	symlink(t, write(t, dir, "secret.yaml", "hunter2: 1"), filepath.Join(dir, "teams/shop.yaml"))
	if _, err := config.Parse([]byte(teamsBase), dir); !strings.Contains(fmt.Sprint(err), "shop.yaml is a link that leads out") {
		t.Errorf("a team's file that is a link: %v", err)
	}
}

func TestTeamsFilesLoadFromAMountedConfigMap(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "teams/..2030_01_01/shop.yaml", "policies: { p: { baseline: old.txt } }\nnamespaces: { shop-dev: { policies: p } }")
	write(t, dir, "teams/..2030_01_01/old.txt", read(t, "testdata/baseline.yaml"))
	for link, target := range map[string]string{"..data": "..2030_01_01", "shop.yaml": "..data/shop.yaml", "old.txt": "..data/old.txt"} {
		symlink(t, target, filepath.Join(dir, "teams", link))
	}
	s := parse(t, teamsBase, dir)
	equal(t, "policies", policyNames(s.Namespace("shop-dev")), []string{"house", "shop/p"})
	equal(t, "the folder is watched", slices.Contains(s.Files, filepath.Join(dir, "teams")), true)
}

func TestRenamingATeamsFileChangesTheHash(t *testing.T) {
	hash := func(name string) string {
		dir := t.TempDir()
		write(t, dir, name, "policies: { p: {} }")
		return parse(t, teamsBase, dir).Hash
	}
	equal(t, "the same", hash("teams/shop.yaml") == hash("teams/mill.yaml"), false)
}

func TestOverridesAndPlaceholders(t *testing.T) {
	dir := t.TempDir()
	for _, tenant := range []string{"data", "data-science"} {
		write(t, dir, tenant+".yaml", "{ context: c, special_topics: [{ name: "+tenant+" }] }")
		write(t, dir, tenant+".url", "https://example.org/"+tenant)
	}
	s := parse(t, `
clusters: { main: { bootstrap: "kafka:9092", patterns: { topic: "{tenant}.{topic}" } } }
policies: { declared: { topology: { files: "{tenant}.yaml" } } }
namespaces:
  data-prod: { quotas: { partitions: 7 } }
  "{tenant}-prod":
    tenant: [data, data-science]
    policies: [declared]
    principals: ["{tenant}-*"]
    quotas: { topics: 5 }
    aliases: { topics: { "{tenant}.old": { name: "OLD_{tenant}" } } }
    upstream: { sasl: { mechanism: PLAIN, username: "gw-{tenant}", password: "{tenant}" } }
audit:
  webhooks:
    - { url: "https://example.org", namespaces: ["*-science-*"] }
    - { url_file: "{tenant}.url", namespaces: ["{tenant}-*"] }
listeners: [{ address: 9192, sasl: { mode: terminate, users: `+filepath.Join(secretsFolder(t, "testdata"), "users.yaml")+` } }]`, dir)
	for _, ns := range s.Namespaces {
		equal(t, "alias", ns.Topics.Aliases()[ns.Tenant+".old"].Name, "OLD_"+ns.Tenant)
		equal(t, "login", ns.Upstream.SASL.Username+string(ns.Upstream.SASL.Password), "gw-"+ns.Tenant+"{tenant}")
		equal(t, "declared", ns.Judge.Declared(), []string{ns.Tenant})
	}
	data, science := s.Namespaces[0].Rules, s.Namespaces[1].Rules
	equal(t, "quotas", []int{data.MaxTopics, data.MaxPartitions, science.MaxTopics, science.MaxPartitions}, []int{0, 7, 5, 0})
	equal(t, "webhooks", s.Audit.Webhooks, []snapshot.Webhook{
		{URL: "https://example.org", Namespaces: []string{"data-science-prod"}},
		{URL: "https://example.org/data-science", Namespaces: []string{"data-science-prod"}},
		{URL: "https://example.org/data", Namespaces: []string{"data-prod"}},
	})
	equal(t, "warnings", s.Warnings, []string{`a principal such as "data-science-x" cannot log in: it matches both ` +
		`"data-*" of namespace data-prod and "data-science-*" of namespace data-science-prod`})
}

func TestAPlaceholderThatCannotBeFilledIsAMistake(t *testing.T) {
	for _, c := range []struct{ settings, rest string }{
		{"aliases: { topics: { a: { name: '{instance}' } } }", ""},
		{"upstream: { sasl: { mechanism: PLAIN, username: '{instance}', password: p } }", ""},
		{"access: { grants: [{ principals: ['{instance}'], role: admin }] }", ""},
		{"policies: [p]", "policies: { p: { topology: { files: '{instance}.yaml' } } }"},
		{"", "audit: { webhooks: [{ url: 'http://localhost', namespaces: ['{instance}'] }] }"},
	} {
		_, err := config.Parse([]byte(minimal+"namespaces: { shop: { tenant: shop, "+c.settings+" } }\n"+c.rest), t.TempDir())
		if !strings.Contains(fmt.Sprint(err), "uses {instance}, which the namespace does not set") {
			t.Errorf("%s%s: got %v", c.settings, c.rest, err)
		}
	}
}
