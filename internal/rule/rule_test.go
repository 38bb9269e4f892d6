package rule_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/rule"
)

func errOf[T any](_ T, err error) error { return err }

func TestAMistakeInASettingNamesItsCause(t *testing.T) {
	digits, _ := rule.CompilePattern("[0-9]+")
	for want, err := range map[string]error{
		"no look-around":                errOf(rule.CompilePattern("(?!x)")),
		"unexpected )":                  errOf(rule.CompilePattern("a)|(b")),
		"braces must come in pairs":     errOf(rule.CompileTemplate("{a}.{b", nil)),
		"has no {segment}":              errOf(rule.CompileTemplate("plain", nil)),
		`segment "c" is not in`:         errOf(rule.CompileTemplate("{a}", map[string]rule.Segment{"c": {}})),
		`"x" of one_of does not match`:  errOf(rule.CompileTemplate("{a}", map[string]rule.Segment{"a": {OneOf: []string{"x"}, Pattern: digits}})),
		"the placeholders are":          errOf(rule.ParseAffix("{env}-")),
		"use one of connect":            errOf(rule.Framework("flink")),
		"give min, max or one_of":       errOf(rule.NewBound("retention.ms", "", "", nil)),
		"min 8d is above max 1w":        errOf(rule.NewBound("retention.ms", "8d", "1w", nil)),
		"units ms, s, m, h, d, w":       errOf(rule.NewBound("retention.ms", "", "1MiB", nil)),
		"units B, KB":                   errOf(rule.NewBound("segment.bytes", "", "7d", nil)),
		"fits in 64 bits":               errOf(rule.NewBound("retention.ms", "", "99999999999999w", nil)),
		"only keys that end in .ms":     errOf(rule.NewBound("min.insync.replicas", "2d", "", nil)),
		`"0" is not a whole number`:     errOf(rule.NewBound(rule.PartitionsKey, "0", "", nil)),
		"plan big: replication.factor":  errOf(rule.NewPlan("big", map[string]string{"replication.factor": "40000"})),
		"needs an expression":           errOf(rule.CompileExpression("1", " ", "")),
		"topic has the fields":          errOf(rule.CompileExpression("1", "topic.partitons < 3", "")),
		"namespace has the fields":      errOf(rule.CompileExpression("1", "namespace.env == 'dev'", "")),
		"no matching overload":          errOf(rule.CompileExpression("1", "topic.partitions == '3'", "")),
		"must give true or false":       errOf(rule.CompileExpression("1", "topic.partitions", "")),
		"invalid matches argument":      errOf(rule.CompileExpression("1", "topic.name.matches('(')", "")),
		"at character 19: Syntax error": errOf(rule.CompileExpression("1", "topic.partitions <", "")),
		"code point size exceeds limit": errOf(rule.CompileExpression("1", strings.Repeat("true && ", 1000)+"true", "")),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("want one line with %q, got %v", want, err)
		}
	}
}

func TestBoundsReadValuesAsABrokerDoes(t *testing.T) {
	for _, c := range []struct {
		key, low, high string
		oneOf          []string
		pass, fail     []string
	}{
		{"retention.ms", "", "7d", nil, []string{"604800000", " 0 "}, []string{"604800001", "-1", "", "7d", "NaN", "0x10"}},
		{"retention.ms", "1.5h", "", nil, []string{"5400000", "-1"}, []string{"5399999"}},
		{"retention.ms", "-1", "", nil, []string{"-1"}, []string{"9223372036854775807"}},
		{"retention.bytes", "", "1GB", nil, []string{"1000000000"}, []string{"-1", "-7", "1000000001"}},
		{"max.message.bytes", "", "1mib", nil, []string{"1048576"}, []string{"1048577"}},
		{"compression.gzip.level", "", "5", nil, []string{"-1"}, []string{"6"}},
		{"min.cleanable.dirty.ratio", "0.1", "0.5", nil, []string{".5", "1e-1"}, []string{"0.51"}},
		{"segment.ms", "", "", []string{"1h", "1d"}, []string{"3600000", "+86400000"}, []string{"1"}},
		{"preallocate", "", "", []string{"false"}, []string{"FALSE"}, []string{"true"}},
		{"cleanup.policy", "", "", []string{"delete", "compact"}, []string{"delete,delete"}, []string{"compact,delete", ""}},
		{"cleanup.policy", "", "", []string{"compact,delete"}, []string{"delete, compact"}, []string{"compact"}},
	} {
		b, err := rule.NewBound(c.key, c.low, c.high, c.oneOf)
		if err != nil {
			t.Fatal(err)
		}
		for _, value := range slices.Concat(c.pass, c.fail) {
			if got := b.Allows(value); got != slices.Contains(c.pass, value) {
				t.Errorf("%s must be %s: %q gives %v", c.key, b.Accepted(), value, got)
			}
		}
	}
}

func TestAPlanTakesCountsAndUnitsOutOfItsConfig(t *testing.T) {
	p, err := rule.NewPlan("p", map[string]string{
		"num.partitions": "6", "replication.factor": "-1", "retention.ms": "2d", "vendor.key": "2d",
	})
	if err != nil || p.Partitions != 6 || p.ReplicationFactor != 0 || len(p.Configs) != 2 ||
		p.Configs["retention.ms"] != "172800000" || p.Configs["vendor.key"] != "2d" {
		t.Fatalf("got %+v, %v", p, err)
	}
}

func TestNamespaceIsAVariableButStaysTextInLiterals(t *testing.T) {
	e, err := rule.CompileExpression("1", `namespace.name == "namespace" && topic.name == 'it\'s namespace'`, "")
	if err != nil {
		t.Fatal(err)
	}
	if ok, err := e.Evaluate(rule.Inputs{Name: "it's namespace", Namespace: &rule.Namespace{Name: "namespace"}}); !ok {
		t.Fatalf("does not hold: %v", err)
	}
}

func FuzzConvention(f *testing.F) {
	f.Add(`^[a-z]+$|\Qx`, "{a}.{b}", "{environment}", "MortgageDetails")
	f.Add(`(?i)\w+`, "{a}{a}}", "é", "É_\xff")
	f.Fuzz(func(t *testing.T, pattern, template, prefix, name string) {
		c := rule.Convention{Style: "snake_case"}
		c.Pattern, _ = rule.CompilePattern(pattern)
		c.Template, _ = rule.CompileTemplate(template, map[string]rule.Segment{"a": {Pattern: c.Pattern}})
		c.Prefix, _ = rule.ParseAffix(prefix)
		c, err := c.ForNamespace(&rule.Namespace{Tenant: "t", Instance: "i", Environment: "e"})
		if err != nil {
			t.Fatalf("a prefix that parsed cannot be filled in: %v", err)
		}
		passes := func(name string) bool { return c.Mismatches(name) == nil }
		if passes(name) && !strings.HasPrefix(name, string(c.Prefix)) {
			t.Fatalf("%q passes without its prefix", name)
		}
		if hint := c.Suggest(name, passes); hint != "" && !passes(hint) {
			t.Fatalf("the suggestion %q fails", hint)
		}
	})
}

func FuzzBound(f *testing.F) {
	f.Add("retention.ms", "1.5d", "-1")
	f.Add("segment.bytes", "1 KiB", "1e3")
	f.Add("cleanup.policy", "a,b", "b, a")
	f.Add("flush.messages", "0", "0,0")
	f.Add("preallocate", "true", "true,true")
	f.Fuzz(func(t *testing.T, key, a, b string) {
		if rule.SameValue(key, a, b) != rule.SameValue(key, b, a) {
			t.Fatalf("%q and %q are the same in one direction only", a, b)
		}
		if bound, err := rule.NewBound(key, "", a, nil); err == nil && bound.Allows("word") {
			t.Fatalf("a word is below %q", a)
		}
	})
}

func FuzzExpression(f *testing.F) {
	f.Add(`namespace.tenant == r"namespace" || 'a' in topic.configs // namespace`)
	f.Add(`topic.configs.all(k, int(topic.configs[k]) > 0)`)
	f.Fuzz(func(t *testing.T, source string) {
		e, err := rule.CompileExpression("1", source, "")
		if err != nil {
			return
		}
		if ok, err := e.Evaluate(rule.Inputs{Namespace: &rule.Namespace{}}); ok && err != nil {
			t.Fatalf("passes with the error %v", err)
		}
	})
}

func TestEnumeratedValuesLoadInAnyLetterCase(t *testing.T) {
	bound, err := rule.NewBound("cleanup.policy", "", "", []string{"COMPACT"})
	if err != nil || !bound.Allows("compact") || bound.Accepted() != `one of "compact"` {
		t.Errorf("got %s, %v", bound.Accepted(), err)
	}
	plan, err := rule.NewPlan("p", map[string]string{"compression.type": "LZ4", "message.timestamp.type": "logappendtime", "vendor.key": "A"})
	if c := plan.Configs; err != nil || c["compression.type"] != "lz4" || c["message.timestamp.type"] != "LogAppendTime" || c["vendor.key"] != "A" {
		t.Errorf("got %v, %v", c, err)
	}
}

func TestACapitalMIsNeverTakenForMinutes(t *testing.T) {
	if _, err := rule.NewBound("retention.ms", "", "6M", nil); err == nil || !strings.Contains(err.Error(), "minutes or months") {
		t.Errorf("got %v", err)
	}
	if plan, err := rule.NewPlan("p", map[string]string{"retention.ms": "6M"}); err != nil || plan.Configs["retention.ms"] != "6M" {
		t.Errorf("got %v, %v; want the value left for the broker to refuse", plan, err)
	}
}
