package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/config"
)

func TestAnExampleMustPassItsOwnRules(t *testing.T) {
	for rules, want := range map[string]string{
		`naming: {style: dot.case, example: shop.orders}`:          "<nil>",
		`naming: {prefix: "{tenant}.", example: "{tenant}.stock"}`: "<nil>",
		`groups: {style: lowercase, example: "night shift"}`:       "<nil>",
		`naming: {style: dot.case, example: shop_orders}`:          `naming.example: "shop_orders" must be dot.case`,
		`naming: {style: lowercase, example: "shop orders"}`:       "naming.example: is no topic name",
		`naming: {prefix: "{tenant}.", example: globex.stock}`:     `policy p: example "globex.stock" must start with "acme."`,
		`naming: {example: "{team}.stock"}`:                        "the placeholders are",
		`transactional_ids: {suffix: -tx, example: copier}`:        `must end with "-tx"`,
	} {
		text := minimal + "namespaces: {a: {tenant: acme, patterns: {topic: '{tenant}-{topic}'}, policies: [p]}}\npolicies: {p: {" + rules + "}}"
		if _, err := config.Parse([]byte(text), "."); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", rules, err, want)
		}
	}
}

func TestAPatternThatJavaReadsDifferentlyGetsAWarning(t *testing.T) {
	for pattern, differs := range map[string]bool{
		`[a-z&&[^x]]+`: true, `[a-z&&b-y]`: true, `[a-f[0-9]]+`: true, `x[^[a-c]]`: true, `[]&&a]`: true, `[\]&&a]`: true,
		`[a-z]&&[0-9]`: false, `[a\[\&\&]`: false, `\[a&&b\]`: false, `[[:alpha:]_]+`: false, `\Q[a&&\E`: false, `[a&b][^]]`: false,
	} {
		for _, rules := range []string{"naming: {pattern: '%s'}", "groups: {template: '{a}', segments: {a: {pattern: '%s'}}}"} {
			rules = fmt.Sprintf(rules, pattern)
			got := parse(t, minimal+"policies: {p: {"+rules+"}}", ".").Warnings
			if strings.Contains(fmt.Sprint(got), "Java combines classes") != differs {
				t.Errorf("%s: got %q", rules, got)
			}
		}
	}
}

func TestADescriptorThatJulieOpsReadsDifferentlyGetsAWarning(t *testing.T) {
	for _, c := range []struct{ header, format, want string }{
		{"owners: {chat: dairy}", "default", `d.yaml:2:1: JulieOps makes an empty part of every topic's name from "owners"`},
		{"owners: [ada]", "default", "an empty part"},
		{"zone:", "default", `the part "null"`},
		{"release: 1.10", "default", "does not read 1.10 as text"},
		{"live: True", "'{{live}}.{{topic}}'", "does not read True as text"},
		{"owners: {chat: dairy}", "'{{context}}..{{project}}.{{topic}}'", ""},
		{"release: '1.10'\nstage: 2\nminor: 1.5\nplatform: {kafka: {}}", "default", ""},
	} {
		dir := t.TempDir()
		write(t, dir, "d.yaml", "context: farm\n"+c.header+"\nprojects: [{name: dairy, topics: [{name: milk}]}]")
		got := strings.Join(parse(t, minimal+"policies: {p: {topology: {files: d.yaml, name_format: "+c.format+"}}}", dir).Warnings, "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.header, got, c.want)
		}
	}
}
