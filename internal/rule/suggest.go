package rule

import (
	"strings"
	"unicode"
)

// Suggest returns a respelling of name for which accept is true, or "". It changes letter case and separators and adds
// the affixes, but never invents or drops a word.
func (c *Convention) Suggest(name string, accept func(string) bool) string {
	prefix, suffix := string(c.Prefix), string(c.Suffix)
	stem := strings.TrimSuffix(strings.TrimPrefix(name, prefix), suffix)
	parts := splitWords(stem)
	if len(parts) == 0 || len(name) > maxTopicLength {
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
			if len(candidate) <= maxTopicLength && accept(candidate) {
				return candidate
			}
		}
	}
	return ""
}

// joinAffixes joins the three parts, and adds a separator between the stem and an affix that has none on that side.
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

// splitWords splits at separators and at changes of case, so HTTPServer_logs gives http, server and logs.
func splitWords(name string) []string {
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
