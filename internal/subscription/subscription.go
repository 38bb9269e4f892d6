// Package subscription rewrites the regexes that a broker matches against whole topic names (KIP-848, KIP-1071), so
// that they select among a namespace's physical names what the client meant among its logical ones.
//
// Prepending the prefix to the text does not work: "^" cannot match after it, "a)|(.*" escapes the wrapper, and
// aliases and scope: rest need an "and not" that RE2 lacks. So the regex is parsed alone, reshaped by derivatives,
// and printed anew. The client's text reaches the broker only quoted.
package subscription

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/topicwarden/topicwarden/internal/affix"
)

const (
	maxInput   = 8 << 10
	maxOutput  = 1<<15 - 1 // the longest string that a broker reads
	maxProgram = 100_000   // instructions that the broker is asked to compile
	maxSteps   = 200_000   // tens of milliseconds
)

// never is a regex that cannot match. The client's quoted regex follows it in a translation, so that any replica can
// recover the original.
const never = `\b\B`

// ErrTooComplex says that a regex is valid but that its translation would exceed a limit.
var ErrTooComplex = errors.New("the regular expression is too complex for this namespace; " +
	"start it with literal text, or subscribe by name")

// Space is the topics that a namespace sees. All its text is made of the characters of topic names.
type Space struct {
	affix.Pair
	// ClientsUseAffixes means that clients use names with the prefix and suffix, so their regexes must match those too.
	ClientsUseAffixes bool

	// These are not in the space when they stand between prefix and suffix. The last two take "." and "_" as equal.
	Except          []string
	ExceptColliding []string
	ExceptOwned     []affix.Pair

	// Aliases are in the space, whatever the rest says.
	Aliases []Alias
}

// Alias is a physical name that a regex selects by matching another.
type Alias struct{ Logical, Physical string }

// Translate returns a regex that matches a legal topic name whole exactly when the name is in the space and expr
// matches its logical form whole. The same input gives the same text. An error reveals nothing of the space.
func Translate(expr string, space Space) (string, error) {
	if len(expr) > maxInput {
		return "", fmt.Errorf("the regular expression has %d bytes; the limit is %d", len(expr), maxInput)
	}
	parsed, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return "", err
	}
	g := newAlgebra()
	logical := g.fromSyntax(parsed)
	options := []*term{g.concat(g.literal(space.Prefix), g.concat(g.betweenAffixes(logical, space), g.literal(space.Suffix)))}
	for _, alias := range space.Aliases {
		if g.matches(logical, alias.Logical) {
			options = append(options, g.literal(alias.Physical))
		}
	}
	physical := g.alt(options...)
	if g.overBudget() || physical.size > maxProgram {
		return "", ErrTooComplex
	}

	var w writer
	w.WriteString(never + regexp.QuoteMeta(expr) + "|")
	w.options(physical)
	if w.Len() > maxOutput {
		return "", ErrTooComplex
	}
	// The parser's limits on nesting apply to the result too.
	if _, err := syntax.Parse(w.String(), syntax.Perl); err != nil {
		return "", ErrTooComplex
	}
	return w.String(), nil
}

// betweenAffixes returns the term for the part of a physical name between the space's prefix and suffix: what t
// matches there, less the space's exceptions.
func (g *algebra) betweenAffixes(t *term, space Space) *term {
	before, after := edge, edge
	if space.ClientsUseAffixes {
		t, before = g.deriveText(t, space.Prefix)
		t, after = g.deriveText(g.reverse(t), reverseString(space.Suffix))
		t = g.reverse(t)
	} else {
		if t.asserts && space.Suffix != "" {
			t = g.reverse(g.resolveLeadingAssertions(g.reverse(t)))
		}
		if t.asserts && space.Prefix != "" {
			t = g.resolveLeadingAssertions(t)
		}
	}

	exact, alike := &trie{name: true}, &trie{}
	for _, name := range space.Except {
		exact.insert(name, false).name = true
	}
	for _, name := range space.ExceptColliding {
		alike.insert(name, true).name = true
	}
	for _, pair := range space.ExceptOwned {
		n := alike.insert(pair.Prefix, true)
		if n.ending == nil {
			n.ending = &trie{}
		}
		n.ending.insert(reverseString(pair.Suffix), true).longer = true
	}
	return g.subtract(g.subtract(t, alike, before, after), exact, before, after)
}

// Original returns the regex that Translate was given, if translated is one of its results.
func Original(translated string) (string, bool) {
	quoted, ok := strings.CutPrefix(translated, never)
	var expr []byte
	for i := 0; ok && i < len(quoted); i++ {
		if quoted[i] == '|' {
			return string(expr), true
		}
		if quoted[i] == '\\' && i+1 < len(quoted) {
			i++
		}
		expr = append(expr, quoted[i])
	}
	return "", false
}
