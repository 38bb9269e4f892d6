package api

import (
	"errors"
	"regexp"
	"regexp/syntax"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/rule"
)

// maxPattern bounds a regex that the gateway matches itself, in bytes and in instructions.
const maxPattern = 4096

var errPatternTooLarge = errors.New("the regular expression is too large")

// withRegexLock runs work on a client's regex, and turns its error into a refusal. A namespace's connections do such
// work one at a time, since a contrived regex takes a good part of a second. A connection that has ended does none,
// since one request can hold many regexes.
func (x *exchange) withRegexLock(work func() error) *event.Refusal {
	select {
	case x.ns.regexLock <- struct{}{}:
		defer func() { <-x.ns.regexLock }()
	case <-x.ctx.Done():
	}
	if err := x.ctx.Err(); err != nil {
		return x.lookupFailed(err) // retriable: if only the broker has gone, the client still gets this
	}
	if err := work(); err != nil {
		return event.Refuse(kerr.InvalidRegularExpression, err.Error())
	}
	return nil
}

// physicalRegex translates a subscription that the broker matches.
func (x *exchange) physicalRegex(logical string) (physical string, r *event.Refusal) {
	r = x.withRegexLock(func() (err error) {
		physical, err = x.ns.config.Topics.Regex(logical)
		return err
	})
	return physical, r
}

// compileBounded measures a regex before it compiles it: each ".{1000}" is a thousand instructions.
func compileBounded(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxPattern {
		return nil, errPatternTooLarge
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if rule.Instructions(parsed) > maxPattern {
		return nil, errPatternTooLarge
	}
	return regexp.Compile(pattern)
}
