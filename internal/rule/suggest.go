package rule

import (
	"strings"
	"unicode"
)

// Suggest returns a respelling of name that accept takes, or "". It changes letter case and separators and adds the
// affixes, but never invents or drops a word.
func (c *Convention) Suggest(name string, accept func(string) bool) string {
	prefix, suffix := string(c.Prefix), string(c.Suffix)
	stem := strings.TrimSuffix(strings.TrimPrefix(name, prefix), suffix)
	parts := words(stem)
	if len(parts) == 0 || len(name) > maxName {
		return ""
	}
	stems := []string{stem}
	if c.Style.separator() == "" {
		stems = append(stems, strings.ToLower(stem))
	}
	for _, separator := range c.Style.separator() + separators {
		stems = append(stems, strings.Join(parts, string(separator)))
	}
	for _, stem := range stems {
		for _, candidate := range []string{joinAffixes(prefix, stem, suffix, c.Style), prefix + stem + suffix} {
			if len(candidate) <= maxName && accept(candidate) {
				return candidate
			}
		}
	}
	return ""
}

// joinAffixes puts a separator between the stem and an affix that brings none.
func joinAffixes(prefix, stem, suffix string, style Style) string {
	separator := style.separator()
	if i := strings.IndexAny(stem, separators); separator == "" && i >= 0 {
		separator = stem[i : i+1]
	} else if separator == "" {
		separator = "."
	}
	stem = strings.Trim(stem, separators)
	if prefix != "" && strings.TrimRight(prefix, separators) == prefix {
		prefix += separator
	}
	if suffix != "" && strings.TrimLeft(suffix, separators) == suffix {
		suffix = separator + suffix
	}
	return prefix + stem + suffix
}

// words splits at separators and at changes of case, so HTTPServer_logs gives http, server and logs.
func words(name string) []string {
	var spaced strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && (!unicode.IsUpper(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
