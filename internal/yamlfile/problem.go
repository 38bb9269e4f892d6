package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxProblems bounds a report. More than this many mistakes mean that it is the wrong file.
const maxProblems = 200

// Problem is one mistake.
type Problem struct {
	File         string
	Line, Column int    // from 1; zero where the whole file is meant
	Path         string // the keys that lead to the value, such as listeners[0].address
	Cause        string
}

func (p Problem) String() string {
	where := p.File
	if p.Line > 0 {
		where += fmt.Sprintf(":%d:%d", p.Line, p.Column)
	}
	if p.Path != "" {
		where += ": " + p.Path
	}
	return where + ": " + p.Cause
}

// Problems is an error with one line for each mistake.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, 0, len(ps)+1)
	for _, p := range ps {
		lines = append(lines, p.String())
	}
	if len(ps) == maxProblems {
		lines = append(lines, fmt.Sprintf("stopped after %d mistakes", maxProblems))
	}
	return strings.Join(lines, "\n")
}

// Err returns the mistakes as Problems, by file and position, or nil.
func (r *Reader) Err() error {
	if len(r.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return r.problems
}

// Mark returns a function that reports whether no mistake has been recorded since Mark was called. A check that
// depends on other values uses it to avoid reporting the consequences of their mistakes.
func (n Node) Mark() (noNewMistakes func() bool) {
	r := n.source.reader
	before := r.reportCount
	return func() bool { return r.reportCount == before }
}

// report records a mistake once, however many aliases or expansions lead to it.
func (r *Reader) report(p Problem) {
	r.reportCount++
	key := p
	key.Path = p.Path[strings.LastIndex(p.Path, ".")+1:] // Missing keys share their mapping's position.
	if r.reported[key] || len(r.problems) == maxProblems {
		return
	}
	r.reported[key] = true
	r.problems = append(r.problems, p)
}
