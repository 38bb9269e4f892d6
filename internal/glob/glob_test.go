package glob_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/topicwarden/topicwarden/internal/glob"
)

func TestAGlobMatchesWholeNames(t *testing.T) {
	for _, c := range []struct {
		glob, name string
		want       bool
	}{
		{"*", "", true},
		{"*.audit", "shop.audit", true},
		{"*.audit", "shop.audits", false},
		{"*.audit", "shopXaudit", false},
		{"a*b*c", "abbcbc", true},
		{"CN=*", "CN=a/b,O=c", true},
		{"caf?", "café", true},
		{"caf??", "café", false},
		{`a\*`, "a*", true},
		{`a\*`, "ab", false},
		{"[ab]", "a", false},
	} {
		g, err := glob.Compile(c.glob)
		if err != nil {
			t.Fatal(err)
		}
		if got := g.Match(c.name); got != c.want {
			t.Errorf("%s on %q: got %v", c.glob, c.name, got)
		}
		if n := testing.AllocsPerRun(10, func() { g.Match(c.name) }); n != 0 {
			t.Errorf("%s on %q: %v allocations", c.glob, c.name, n)
		}
	}
}

func TestMalformedGlobsAreRefused(t *testing.T) {
	for _, text := range []string{"", `a\`, `a\\\`, "\xff"} {
		if _, err := glob.Compile(text); err == nil {
			t.Errorf("%q compiled", text)
		}
	}
}

func FuzzMatchAgreesWithRegexp(f *testing.F) {
	f.Add("a*b?", "axxbé")
	f.Add(`\\\**`, `\*x`)
	f.Add("*a*a*a*b", "aaaaaaaaaaaa")
	f.Fuzz(func(t *testing.T, text, name string) {
		g, err := glob.Compile(text)
		if err != nil {
			return
		}
		got := g.Match(name)
		if !g.Match(g.Example("x")) {
			t.Fatalf("%q does not match its own example", text)
		}
		var expression strings.Builder
		escaped := false
		for _, r := range text {
			switch {
			case !escaped && r == '\\':
				escaped = true
				continue
			case !escaped && r == '*':
				expression.WriteString(".*")
			case !escaped && r == '?':
				expression.WriteString(".")
			default:
				expression.WriteString(regexp.QuoteMeta(string(r)))
			}
			escaped = false
		}
		want := regexp.MustCompile(`(?s)\A` + expression.String() + `\z`).MatchString(name)
		if utf8.ValidString(name) && got != want {
			t.Fatalf("%q on %q: got %v", text, name, got)
		}
	})
}
