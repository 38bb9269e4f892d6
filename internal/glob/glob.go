// Package glob matches names against patterns in which * is any run of characters, ? is one character and a
// backslash makes the next one literal. Unlike in path.Match, no character is a separator: principals hold slashes.
package glob

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Glob is a checked pattern. The zero value matches only the empty name.
type Glob struct{ text string }

// Compile checks a pattern.
func Compile(text string) (Glob, error) {
	if text == "" {
		return Glob{}, errors.New("a glob must not be empty")
	}
	if !utf8.ValidString(text) {
		return Glob{}, fmt.Errorf("glob %q is not valid UTF-8", text)
	}
	if (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1 {
		return Glob{}, fmt.Errorf("glob %q ends in a backslash that escapes nothing", text)
	}
	return Glob{text}, nil
}

// All returns the glob that matches every name.
func All() Glob { return Glob{"*"} }

// Literal returns the glob that matches only name.
func Literal(name string) Glob { return Glob{escaper.Replace(name)} }

// Prefix returns the glob that matches every name which starts with prefix.
func Prefix(prefix string) Glob { return Glob{escaper.Replace(prefix) + "*"} }

var escaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`)

// String returns the pattern as it was written.
func (g Glob) String() string { return g.text }

// Match reports whether the whole of name matches. It does not allocate, and takes at most the product of the two
// lengths, because only the latest star is ever revisited.
func (g Glob) Match(name string) bool {
	p, n := 0, 0
	afterStar, resume := -1, 0
	for n < len(name) {
		if p < len(g.text) {
			switch c := g.text[p]; c {
			case '*':
				p++
				afterStar, resume = p, n
				continue
			case '?':
				p, n = p+1, n+runeWidth(name[n:])
				continue
			case '\\':
				if g.text[p+1] == name[n] {
					p, n = p+2, n+1
					continue
				}
			case name[n]:
				p, n = p+1, n+1
				continue
			}
		}
		if afterStar < 0 {
			return false
		}
		resume += runeWidth(name[resume:])
		p, n = afterStar, resume
	}
	return strings.TrimLeft(g.text[p:], "*") == ""
}

// MatchWithBackslashes is Match, but a backslash in the pattern stands for itself unless * or ? follows it. It reports
// false for a pattern that has none.
func (g Glob) MatchWithBackslashes(name string) bool {
	return strings.Contains(g.text, `\`) && g.WithBackslashes().Match(name)
}

// WithBackslashes returns the glob that MatchWithBackslashes matches by.
func (g Glob) WithBackslashes() Glob {
	if !strings.Contains(g.text, `\`) {
		return g
	}
	return Glob{strings.NewReplacer(`\\`, `\\\\`, `\*`, `\*`, `\?`, `\?`, `\`, `\\`).Replace(g.text)}
}

// Example returns a name that matches, with fill in place of each star.
func (g Glob) Example(fill string) string {
	var name strings.Builder
	for i := 0; i < len(g.text); i++ {
		switch c := g.text[i]; c {
		case '*':
			name.WriteString(fill)
		case '?':
			name.WriteByte('x')
		case '\\':
			i++
			name.WriteByte(g.text[i])
		default:
			name.WriteByte(c)
		}
	}
	return name.String()
}

// Any reports whether one of globs matches name.
func Any(globs []Glob, name string) bool {
	for _, g := range globs {
		if g.Match(name) {
			return true
		}
	}
	return false
}

func runeWidth(s string) int {
	_, size := utf8.DecodeRuneInString(s)
	return size
}
