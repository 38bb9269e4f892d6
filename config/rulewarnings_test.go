package config_test

import (
	"strings"
	"testing"
)

func TestRulesThatLeaveAWayRoundOrCannotWorkAreWarnedOfOnce(t *testing.T) {
	const (
		byPrincipal = `{require: "principal == 'ci'"}`
		retention   = `configs: {retention.ms: {max: 7d}}`
		murmur, crc = `produce: {partitioner: murmur2}`, `produce: {partitioner: crc32}`
	)
	for policies, want := range map[string]string{
		`p: {rules: [` + byPrincipal + `]}`:                                              "add a rule with on: delete",
		`p: {rules: [` + byPrincipal + `]}, q: {delete: deny, mode: audit}`:              "add a rule with on: delete",
		`p: {rules: [` + byPrincipal + `]}, q: {delete: deny, topics: 'a.*'}`:            "add a rule with on: delete",
		`p: {rules: [` + byPrincipal + `]}, q: {delete: deny}`:                           "",
		`p: {rules: [` + byPrincipal + `, {on: delete, require: "false"}]}`:              "",
		`p: {` + retention + `}`:                                                         "give cleanup.policy a one_of",
		`p: {` + retention + `}, q: {configs: {cleanup.policy: {one_of: delete}}}`:       "",
		`p: {` + murmur + `}, q: {` + crc + `}`:                                          "different partitioners",
		`p: {topics: 'a.*', ` + murmur + `}, q: {topics: '*.b', ` + crc + `}`:            "different partitioners",
		`p: {topics: 'a.*', ` + murmur + `}, q: {except: 'a.*', ` + crc + `}`:            "",
		`p: {` + murmur + `}, q: {mode: audit, ` + crc + `}, r: {` + murmur + `}`:        "",
		`p: {rules: [{require: "'glod' != topic.plan || topic.plan == 'glod'"}]}`:        `with "glod"`,
		`p: {rules: [{on: delete, require: "topic.plan in ['gold', 'tin']"}]}`:           `with "tin"`,
		`p: {rules: [{require: "topic.plan in ['', 'gold'] || topic.name == 'x'"}]}`:     "",
		`p: {rules: [{require: "topic.configs['cleanup.policy'] != 'delete,compact'"}]}`: `see as "compact,delete"`,
		`p: {rules: [{require: "topic.configs['preallocate'] in ['true', 'True']"}]}`:    "",
	} {
		got := parse(t, minimal+"plans: {gold: }\npolicies: {planned: {plans: {default: gold}}, "+policies+"}", ".").Warnings
		if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0], want)) {
			t.Errorf("%s\ngot %q, want %q", policies, got, want)
		}
	}
}
