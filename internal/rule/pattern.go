package rule

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
)

// Pattern is a regular expression that must match a whole name, as Java's matches does and Go's does not.
type Pattern struct {
	text  string
	whole *regexp.Regexp
	// unanchored is the expression without its anchors, for use as one segment of a template.
	unanchored   string
	instructions int
	javaSyntax   string
}

// CompilePattern compiles an RE2 expression.
func CompilePattern(text string) (*Pattern, error) {
	if text == "" {
		return nil, errors.New("a pattern must not be empty")
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("not an RE2 pattern, which has no look-around or back-references: %w", err)
	}
	// The parsed form is wrapped, not the text, in which an open \Q would swallow the wrapping.
	whole, err := regexp.Compile(`\A(?:` + tree.String() + `)\z`)
	if err != nil {
		return nil, fmt.Errorf("pattern %s: %w", text, err)
	}
	dropAnchors(tree)
	return &Pattern{text: text, whole: whole, unanchored: tree.String(), instructions: Instructions(tree), javaSyntax: findJavaSyntax(text)}, nil
}

// Instructions is roughly what a regex compiles to.
func Instructions(re *syntax.Regexp) int {
	n := 1
	if re.Op == syntax.OpLiteral {
		n = len(re.Rune)
	}
	for _, sub := range re.Sub {
		n += Instructions(sub)
	}
	return n * max(re.Min, re.Max, 1) // both are zero but in a counted repeat
}

// dropAnchors makes each ^ and $ of a parsed expression match the empty text, in place.
func dropAnchors(tree *syntax.Regexp) {
	if tree.Op == syntax.OpBeginText || tree.Op == syntax.OpEndText {
		tree.Op = syntax.OpEmptyMatch
	}
	for _, sub := range tree.Sub {
		dropAnchors(sub)
	}
}

// Match reports whether the whole of name matches.
func (p *Pattern) Match(name string) bool { return p.whole.MatchString(name) }

// String returns the pattern as it was written.
func (p *Pattern) String() string { return p.text }
