package config

import (
	"errors"

	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// Problem is one mistake in a config, or in a file that it names. The error of [Load] or [Parse] wraps one for each
// mistake, sorted by file and position. [errors.As] finds the first, and the error's method Unwrap() []error returns
// them all, like that of [errors.Join].
type Problem struct {
	File         string // "config" for the text given to Parse
	Line, Column int    // from 1; zero where the whole file is meant
	Key          string // the keys that lead to the value, such as listeners[0].address; may be empty
	Message      string
}

// Error returns the problem as "file:line:column: key: message", without the parts that it lacks.
func (p *Problem) Error() string {
	return yamlfile.Problem{File: p.File, Line: p.Line, Column: p.Column, Path: p.Key, Cause: p.Message}.String()
}

// loadError is the error of a failed load. Its text is that of the reader's problems.
type loadError struct{ yamlfile.Problems }

// loadErr returns the mistakes that the reader has recorded, or nil.
func loadErr(reader *yamlfile.Reader) error {
	if problems, ok := errors.AsType[yamlfile.Problems](reader.Err()); ok {
		return &loadError{problems}
	}
	return nil
}

// Unwrap returns a *Problem for each mistake.
func (e *loadError) Unwrap() []error {
	all := make([]error, len(e.Problems))
	for i, p := range e.Problems {
		all[i] = &Problem{File: p.File, Line: p.Line, Column: p.Column, Key: p.Path, Message: p.Cause}
	}
	return all
}

// As lets this module's own packages get the whole list as yamlfile.Problems.
func (e *loadError) As(target any) bool { return errors.As(e.Problems, target) }
