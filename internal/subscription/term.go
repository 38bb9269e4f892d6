package subscription

import (
	"cmp"
	"slices"
)

type op uint8

const (
	opNone   op = iota // matches nothing
	opEmpty            // matches the empty string
	opAssert           // matches the empty string at some positions
	opChars
	opConcat
	opAlt // a is never an opAlt: the options form a list down b, in order of id
	opRepeat
)

// assertion is written as it is in a regex.
type assertion string

const (
	atStart     assertion = `^`
	atEnd       assertion = `$`
	atBoundary  assertion = `\b`
	offBoundary assertion = `\B`
)

func (a assertion) holds(before, after side) bool {
	switch a {
	case atStart:
		return before == edge
	case atEnd:
		return after == edge
	default:
		return ((before == word) != (after == word)) == (a == atBoundary)
	}
}

// unbounded is a repeat's max when it has none.
const unbounded = -1

type shape struct {
	op        op
	a, b      *term
	min, max  int
	chars     chars
	assertion assertion
}

// term is a regex. Its algebra makes one term for each shape, so equal terms are equal pointers.
type term struct {
	shape
	id      int
	empty   positions // where it matches the empty string
	first   chars     // holds every character that a match can start with
	asserts bool      // it holds an assertion
	size    int       // instructions once repeats are unrolled, as the broker will; it stops counting past maxProgram
}

// algebra makes and transforms the terms of one translation. A client chooses the input, so all work is counted:
// after maxSteps, every operation returns none at once.
type algebra struct {
	none, empty *term
	terms       map[shape]*term
	derived     map[derivation]*term
	reversed    map[*term]*term
	subtracted  map[subtraction]*term
	steps       int
}

func newAlgebra() *algebra {
	g := &algebra{
		terms: map[shape]*term{}, derived: map[derivation]*term{}, reversed: map[*term]*term{},
		subtracted: map[subtraction]*term{},
	}
	g.none, g.empty = g.intern(shape{op: opNone}), g.intern(shape{op: opEmpty})
	return g
}

func (g *algebra) overBudget() bool { return g.steps > maxSteps }

// intern returns the one term of this shape, and creates it on first use.
func (g *algebra) intern(s shape) *term {
	g.steps++
	if g.overBudget() {
		return g.none
	}
	if t, ok := g.terms[s]; ok {
		return t
	}
	t := &term{shape: s, id: len(g.terms), size: 1}
	switch s.op {
	case opNone:
	case opEmpty:
		t.empty = everywhere
	case opAssert:
		t.empty, t.asserts = positionsWhere(s.assertion.holds), true
	case opChars:
		t.first = s.chars
	case opConcat:
		t.empty, t.first, t.asserts, t.size = s.a.empty&s.b.empty, s.a.first, s.a.asserts || s.b.asserts, s.a.size+s.b.size
		if s.a.empty != 0 {
			t.first = t.first.union(s.b.first)
		}
	case opAlt:
		t.empty, t.first, t.asserts, t.size = s.a.empty|s.b.empty, s.a.first.union(s.b.first), s.a.asserts || s.b.asserts, s.a.size+s.b.size+1
	case opRepeat:
		t.empty, t.first, t.asserts, t.size = s.a.empty, s.a.first, s.a.asserts, (s.a.size+1)*max(s.min, s.max, 1)
		if s.min == 0 {
			t.empty = everywhere
		}
	}
	t.size = min(t.size, maxProgram+1)
	g.terms[s] = t
	return t
}

func (g *algebra) oneOf(set chars) *term {
	if set == (chars{}) {
		return g.none
	}
	return g.intern(shape{op: opChars, chars: set})
}

// literal returns the term that matches exactly text, whose characters must be in the alphabet.
func (g *algebra) literal(text string) *term {
	t := g.empty
	for i := len(text) - 1; i >= 0; i-- {
		t = g.concat(g.oneOf(char(text[i])), t)
	}
	return t
}

func (g *algebra) concat(a, b *term) *term {
	switch {
	case a == g.none || b == g.none:
		return g.none
	case a == g.empty:
		return b
	case b == g.empty:
		return a
	}
	return g.intern(shape{op: opConcat, a: a, b: b})
}

func (g *algebra) alt(terms ...*term) *term {
	var options []*term
	for _, t := range terms {
		if t != g.none && !g.overBudget() {
			added := t.options()
			options = append(options, added...)
			g.steps += len(added)
		}
	}
	if len(options) == 0 {
		return g.none
	}
	slices.SortFunc(options, func(a, b *term) int { return cmp.Compare(b.id, a.id) })
	options = slices.Compact(options)
	list := options[0]
	for _, option := range options[1:] {
		list = g.intern(shape{op: opAlt, a: option, b: list})
	}
	return list
}

// options lists an opAlt's choices. For any other term it returns the term itself.
func (t *term) options() (options []*term) {
	for ; t.op == opAlt; t = t.b {
		options = append(options, t.a)
	}
	return append(options, t)
}

func (g *algebra) repeat(t *term, least, most int) *term {
	switch {
	case most == 0 || t == g.empty || (t == g.none && least == 0):
		return g.empty
	case t == g.none || (least == 1 && most == 1):
		return t
	}
	return g.intern(shape{op: opRepeat, a: t, min: least, max: most})
}
