package rule

import (
	"iter"
	"slices"
	"strings"
	"unicode"
)

// Suggest returns a respelling of name for which accept is true, or "". It changes letter case and separators and adds
// the affixes, but never invents or drops a word.
func (c *Convention) Suggest(name string, accept func(string) bool) string {
	prefix, suffix := string(c.Prefix), string(c.Suffix)
	stem := strings.TrimSuffix(strings.TrimPrefix(name, prefix), suffix)
	if len(name) > maxTopicLength {
		return ""
	}
	for stem := range c.respellings(stem) {
		for _, candidate := range slices.Compact([]string{joinAffixes(prefix, stem, suffix, c.Style), prefix + stem + suffix}) {
			if len(candidate) <= maxTopicLength && accept(candidate) {
				return candidate
			}
		}
	}
	return ""
}

// maxLevels is how many leading words a respelling may set apart, as in region.team.product.order_events. It keeps the
// search short, since any client can start one.
const maxLevels = 3

// respellings yields other ways to write a stem, the plainest first.
func (c *Convention) respellings(stem string) iter.Seq[string] {
	return func(yield func(string) bool) {
		words := splitWords(stem)
		if len(words) == 0 || !yield(stem) || c.Style.separator() == "" && !yield(strings.ToLower(stem)) {
			return
		}
		for _, separator := range c.Style.separator() + separators {
			if !yield(strings.Join(words, string(separator))) {
				return
			}
		}
		if len(words) < 3 || c.Style.separator() != "" {
			return
		}
		// Two separators: an outer one between the name's levels, and an inner one between the words of a level.
		for _, pair := range []string{"._", ".-", "-_", "_-"} {
			outer, inner := pair[:1], pair[1:]
			levels := strings.Split(stem, outer)
			for i, level := range levels {
				levels[i] = strings.Join(splitWords(level), inner)
			}
			if !yield(strings.Join(levels, outer)) {
				return
			}
			for n := 1; n <= min(maxLevels, len(words)-2); n++ {
				if !yield(strings.Join(words[:n], outer) + outer + strings.Join(words[n:], inner)) {
					return
				}
			}
		}
	}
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
