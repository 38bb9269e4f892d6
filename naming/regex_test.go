package naming_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topicwarden/topicwarden/naming"
)

// fullMatcher matches whole names, as a broker does. The text is compiled alone, so that it cannot escape a wrapper.
func fullMatcher(expr string) (func(string) bool, error) {
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	re.Longest()
	return func(name string) bool { return slices.Equal(re.FindStringIndex(name), []int{0, len(name)}) }, nil
}

// checkRegex checks that a translated regex matches exactly those physical names whose logical name matches expr.
func checkRegex(t rapid.TB, m *naming.Mapper, expr, translated string, physical []string) {
	t.Helper()
	meant, err := fullMatcher(expr)
	if err != nil {
		t.Fatalf("%q was accepted: %v", expr, err)
	}
	selects, err := fullMatcher(translated)
	if err != nil {
		t.Fatalf("%q became the invalid %q: %v", expr, translated, err)
	}
	for _, p := range physical {
		logical, seen := m.Logical(p)
		if want := seen && meant(logical); legalTopic(p) && selects(p) != want {
			t.Fatalf("%q under %s became %q; on %q (logical %q) want %t", expr, m, translated, p, logical, want)
		}
	}
	if got := m.LogicalRegex(translated); got != expr {
		t.Fatalf("%q came back as %q", expr, got)
	}
}

// regexes generates regular expressions whose operators are nested up to depth deep.
func regexes(depth int) *rapid.Generator[string] {
	atom := rapid.SampledFrom([]string{
		"a", "b", "-", "_", `\.`, ".", ".*", ".*", ".+", "^", "$", `\b`, `\B`, "[ab]", "[^a]", `\w`, `\W`, "(?i:A)", "", "(?m:^)", "é",
	})
	if depth == 0 {
		return atom
	}
	sub := regexes(depth - 1)
	return rapid.Custom(func(t *rapid.T) string {
		form := rapid.SampledFrom([]string{
			"X", "XX", "XX", "XXX", "X|X", "(X|X)", "(X)*", "(?:X)+?", "(X)?", "(X){2}", "(X){1,3}", "(X){2,}",
		}).Draw(t, "form")
		for strings.Contains(form, "X") {
			form = strings.Replace(form, "X", sub.Draw(t, "sub"), 1)
		}
		return form
	})
}

func TestRegexSelectsExactlyTheNamesWhoseLogicalFormMatches(t *testing.T) {
	short := allNames(4)
	var tried, refused int
	rapid.Check(t, func(t *rapid.T) {
		m := mappers().Draw(t, "mapper")
		expr := regexes(rapid.IntRange(0, 3).Draw(t, "depth")).Draw(t, "regex")
		if expr == "" || m.Whole() {
			return
		}
		tried++
		translated, err := m.Regex(expr)
		if err != nil {
			refused++
			if !strings.Contains(err.Error(), "too complex") {
				t.Fatalf("%q: %v", expr, err)
			}
			return
		}
		physical := append([]string{"__consumer_offsets", "_.consumer.offsets", "__consumer_offset"}, short...)
		for _, name := range short {
			physical = append(physical, m.Pattern().Prefix+name+m.Pattern().Suffix)
		}
		checkRegex(t, m, expr, translated, physical)
	})
	if refused > tried/3 {
		t.Errorf("%d of %d regexes were refused as too complex", refused, tried)
	}
}

func TestClientsRegexesSelectWhatTheyWouldOnAPrivateCluster(t *testing.T) {
	m := mustMapper(t, naming.Spec{
		Pattern: naming.Pattern{Prefix: "acme.", Suffix: "_dev"},
		Aliases: map[string]naming.Alias{"ordinals": {Name: "legacy"}},
	})
	cluster := []string{
		"acme.audit_dev", "acme.billing_dev", "acme.orders_dev", "acme.x_dev", "legacy",
		"acme.ordinals_dev", "globex.orders_dev", "acme.orders_test", "x", "orders", "__consumer_offsets",
	}
	for expr, want := range map[string]string{
		`.*`:            "audit billing orders x ordinals",
		`x|.*`:          "audit billing orders x ordinals",
		`^ord.*`:        "orders ordinals",
		`(?i)ORD.*`:     "orders ordinals",
		`(^a.*)|(^b.*)`: "audit billing", // librdkafka
		`(^a)|(^x)`:     "x",
		`.*(?:^a).*`:    "audit", // franz-go: without the anchor, "ordinals" would match too
		`.*(?:s$).*`:    "orders ordinals",
		`\borders\b`:    "orders",
		`\Qx`:           "x",
		`acme.*`:        "",
		`legacy`:        "",
	} {
		translated, err := m.Regex(expr)
		if err != nil {
			t.Fatalf("%s: %v", expr, err)
		}
		checkRegex(t, m, expr, translated, cluster)
		selects, _ := fullMatcher(translated)
		var got []string
		for _, p := range cluster {
			if logical, _ := m.Logical(p); selects(p) {
				got = append(got, logical)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s selects %q, want %q", expr, got, want)
		}
	}
}

func TestRegexRefusesWhatItCannotTranslateWithoutShowingThePattern(t *testing.T) {
	m := mustMapper(t, naming.Spec{Pattern: naming.Pattern{Prefix: "acme-", Suffix: "-dev"}})
	for expr, want := range map[string]string{
		`x)|(.*`:                          "unexpected )",
		`a)|(?:.*`:                        "unexpected )",
		`(?!a).*`:                         "unsupported Perl syntax",
		"\xff":                            "invalid UTF-8",
		strings.Repeat("a", 9000):         "the limit is 8192",
		strings.Repeat(".{1000}", 200):    "too complex",
		strings.Repeat(`(.|\b|a)*`, 800):  "too complex",
		"^" + strings.Repeat(`.?a?`, 800): "too complex",
	} {
		if _, err := m.Regex(expr); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "acme") {
			t.Errorf("%.40q: got %v, want %q", expr, err, want)
		}
	}
	if _, err := mustMapper(t, naming.Spec{Kind: naming.Group, Pattern: m.Pattern()}).Regex(".*"); err == nil {
		t.Error("a regex over group ids was translated as if they were topic names")
	}
}

func TestEmptyAndUnmappedRegexesPassUnchanged(t *testing.T) {
	mapped, unmapped := mustMapper(t, naming.Spec{Pattern: naming.Pattern{Prefix: "a-"}}), mustMapper(t, naming.Spec{})
	if got, err := mapped.Regex(""); got != "" || err != nil {
		t.Errorf("the empty regex became %q, %v", got, err)
	}
	if got, err := unmapped.Regex("^a.*"); got != "^a.*" || err != nil || unmapped.LogicalRegex(got) != got {
		t.Errorf("an unmapped regex became %q, %v", got, err)
	}
	if got := mapped.LogicalRegex("a-orders|b-secret"); got != "" {
		t.Errorf("a regex that went around the gateway is shown as %q", got)
	}
}

func tenants(n int) []naming.Pattern {
	patterns := make([]naming.Pattern, n)
	for i := range patterns {
		patterns[i].Prefix = fmt.Sprintf("tenant%d-dta-dev-", i)
	}
	return patterns
}

func TestRegexWorksForTheRestBesideAThousandNamespaces(t *testing.T) {
	m := mustMapper(t, naming.Spec{}).Rest(tenants(1000))
	for _, expr := range []string{".*", "orders.*"} {
		translated, err := m.Regex(expr)
		if err != nil {
			t.Fatalf("%s: %v", expr, err)
		}
		checkRegex(t, m, expr, translated, []string{"orders", "tenant7-dta-dev-x", "tenant999-dta-dev-x", "tenant1000-dta-dev-x"})
	}
}

func FuzzRegex(f *testing.F) {
	for _, expr := range []string{".*", "(^a)|(^b)", ".*(?:^a).*", `x)|(.*`, `\Qa`, `(?i)\x{212a}\b`, `[[:alpha:]\-]{2,}$`, `a\|b|`} {
		f.Add(expr, "a_", "-b", "k", uint8(len(expr)))
	}
	f.Fuzz(func(t *testing.T, expr, prefix, suffix, name string, mode uint8) {
		pattern := naming.Pattern{Prefix: prefix, Suffix: suffix}
		spec := naming.Spec{Pattern: pattern, Require: mode%3 == 1, Aliases: map[string]naming.Alias{"ab": {Name: "legacy"}}}
		m, err := naming.NewMapper(spec)
		if err != nil || expr == "" {
			return
		}
		if mode%3 == 2 {
			m = mustMapper(t, naming.Spec{}).Rest([]naming.Pattern{pattern})
		}
		if translated, err := m.Regex(expr); err == nil {
			checkRegex(t, m, expr, translated, []string{name, prefix + name + suffix, prefix + "ab" + suffix, "legacy"})
		}
	})
}

func BenchmarkRegex(b *testing.B) {
	prefixed := mustMapper(b, naming.Spec{Pattern: naming.Pattern{Prefix: "acme-dta-dev-"}})
	for _, c := range []struct {
		name, expr string
		m          *naming.Mapper
	}{
		{"prefix", `.*(?:^orders\..*).*`, prefixed},
		{"rest of 1000", ".*", mustMapper(b, naming.Spec{}).Rest(tenants(1000))},
		{"refused as too complex", strings.Repeat(`(.|\b|a)*`, 800), prefixed},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = c.m.Regex(c.expr)
			}
		})
	}
}
