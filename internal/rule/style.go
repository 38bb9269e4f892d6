package rule

import (
	"fmt"
	"strings"
	"unicode"
)

// Style is how a name's words are written. The zero value takes any.
type Style string

// Styles returns the names of all styles.
func Styles() []string { return []string{"lowercase", "snake_case", "kebab-case", "dot.case"} }

// separator returns the character between words, which is the one in the style's own name. It is empty for lowercase.
func (s Style) separator() string {
	if i := strings.IndexAny(string(s), separators); i >= 0 {
		return string(s[i : i+1])
	}
	return ""
}

func (s Style) allows(name string) bool {
	separator := s.separator()
	if separator == "" {
		return !strings.ContainsFunc(name, unicode.IsUpper)
	}
	for word := range strings.SplitSeq(name, separator) {
		if word == "" || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
			return false
		}
	}
	return true
}

// mismatchText describes the style, for the Text of a Mismatch.
func (s Style) mismatchText() string {
	if s.separator() == "" {
		return "must be lowercase"
	}
	return fmt.Sprintf("must be %s: words of a-z and 0-9 joined by %q", s, s.separator())
}
