package yamlfile

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Suggest returns the end of a message about an unknown word: the known word that was most likely meant, or else a
// list of them.
func Suggest(word string, known []string) string {
	const mostListed = 20
	if best, ok := Nearest(word, known); ok {
		return fmt.Sprintf("did you mean %q?", best)
	}
	switch {
	case len(known) == 0:
		return "none is defined"
	case len(known) > mostListed:
		return fmt.Sprintf("choose from %s and %d more", strings.Join(known[:mostListed], ", "), len(known)-mostListed)
	}
	return "choose from " + strings.Join(known, ", ")
}

// Nearest returns the known word of which word is most likely a misspelling, if any is close.
func Nearest(word string, known []string) (best string, ok bool) {
	const longestCompared = 250
	if len(word) > longestCompared {
		return "", false
	}
	bestDistance := min(max(2, utf8.RuneCountInString(word)/3), len(word)-1) + 1
	for _, candidate := range known {
		if len(candidate) > longestCompared {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance, ok = candidate, d, true
		}
	}
	return best, ok
}
