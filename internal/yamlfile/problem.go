package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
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

// Mark returns a function that says whether all that was read since is free of mistakes. It lets a check that builds
// on other values keep quiet about their consequences.
func (n Node) Mark() (clean func() bool) {
	r := n.source.reader
	before := r.attempts
	return func() bool { return r.attempts == before }
}

// report records a mistake once, however many aliases or expansions lead to it.
func (r *Reader) report(p Problem) {
	r.attempts++
	place := p
	place.Path = p.Path[strings.LastIndex(p.Path, ".")+1:] // Missing keys share their mapping's position.
	if r.reported[place] || len(r.problems) == maxProblems {
		return
	}
	r.reported[place] = true
	r.problems = append(r.problems, p)
}

// Suggest ends a message about an unknown word with the known word that was most likely meant, or else with them all.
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

// Nearest returns the known word that a word is most likely a slip for, if any is close.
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
