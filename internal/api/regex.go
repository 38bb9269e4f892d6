package api

import (
	"errors"
	"regexp"
	"regexp/syntax"

	"github.com/twmb/franz-go/pkg/kerr"
)

// maxPattern bounds a regex that the gateway matches itself, in bytes and in instructions.
const maxPattern = 4096

var errPatternTooLarge = errors.New("the regular expression is too large")

// inRegexTurn runs work on a client's regex, and refuses its error. A namespace's connections take turns, since a
// contrived regex takes a good part of a second, and one that has ended gets none, since a request can hold many.
func (x *exchange) inRegexTurn(work func() error) *refusal {
	select {
	case x.ns.regexes <- struct{}{}:
		defer func() { <-x.ns.regexes }()
	case <-x.ctx.Done():
	}
	if err := x.ctx.Err(); err != nil {
		return x.lookupFailed(err) // retriable: if only the broker has gone, the client still gets this
	}
	if err := work(); err != nil {
		return refuse(kerr.InvalidRegularExpression, err.Error())
	}
	return nil
}

// regexIn translates a subscription that the broker matches.
func (x *exchange) regexIn(logical string) (physical string, r *refusal) {
	r = x.inRegexTurn(func() (err error) {
		physical, err = x.ns.config.Topics.Regex(logical)
		return err
	})
	return physical, r
}

// compileSmall measures a regex before it compiles it: each ".{1000}" is a thousand instructions.
func compileSmall(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxPattern {
		return nil, errPatternTooLarge
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if instructions(parsed) > maxPattern {
		return nil, errPatternTooLarge
	}
	return regexp.Compile(pattern)
}

// instructions is roughly what a regex compiles to.
func instructions(re *syntax.Regexp) int {
	n := 1
	if re.Op == syntax.OpLiteral {
		n = len(re.Rune)
	}
	for _, sub := range re.Sub {
		n += instructions(sub)
	}
	return n * max(re.Min, re.Max, 1) // both are zero but in a counted repeat
}
