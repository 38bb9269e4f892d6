package subscription

import (
	"regexp/syntax"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode"
)

// fromSyntax turns a parsed regex into a term. Captures and greed are dropped: they do not change what matches whole.
func (g *algebra) fromSyntax(re *syntax.Regexp) *term {
	var subs []*term
	for _, sub := range re.Sub {
		subs = append(subs, g.fromSyntax(sub))
	}
	switch re.Op {
	case syntax.OpEmptyMatch:
		return g.empty
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			subs = append(subs, g.oneOf(caseVariants(r, re.Flags&syntax.FoldCase != 0)))
		}
		return g.sequence(subs)
	case syntax.OpCharClass:
		return g.oneOf(charsWhere(func(r rune) bool { return inClass(re.Rune, r) }))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return g.oneOf(charsWhere(func(rune) bool { return true }))
	case syntax.OpBeginLine, syntax.OpBeginText:
		return g.intern(shape{op: opAssert, assertion: atStart})
	case syntax.OpEndLine, syntax.OpEndText:
		return g.intern(shape{op: opAssert, assertion: atEnd})
	case syntax.OpWordBoundary:
		return g.intern(shape{op: opAssert, assertion: atBoundary})
	case syntax.OpNoWordBoundary:
		return g.intern(shape{op: opAssert, assertion: offBoundary})
	case syntax.OpCapture, syntax.OpConcat:
		return g.sequence(subs)
	case syntax.OpAlternate:
		return g.alt(subs...)
	case syntax.OpStar:
		return g.repeat(subs[0], 0, unbounded)
	case syntax.OpPlus:
		return g.repeat(subs[0], 1, unbounded)
	case syntax.OpQuest:
		return g.repeat(subs[0], 0, 1)
	case syntax.OpRepeat:
		return g.repeat(subs[0], re.Min, re.Max)
	default:
		return g.none
	}
}

func (g *algebra) sequence(terms []*term) *term {
	all := g.empty
	for _, t := range slices.Backward(terms) {
		all = g.concat(t, all)
	}
	return all
}

func caseVariants(r rune, anyCase bool) chars {
	forms := []rune{r}
	for other := unicode.SimpleFold(r); anyCase && other != r; other = unicode.SimpleFold(other) {
		forms = append(forms, other)
	}
	return charsWhere(func(c rune) bool { return slices.Contains(forms, c) })
}

// inClass reports whether r is in a character class, given as sorted pairs of first and last rune.
func inClass(class []rune, r rune) bool {
	i := sort.Search(len(class)/2, func(i int) bool { return class[2*i+1] >= r })
	return 2*i < len(class) && class[2*i] <= r
}

// writer prints terms in the part of the syntax that Go, RE2 and RE2/J all read alike. Terms share their parts, so
// the text can be far larger than the term: the writer stops once past maxOutput.
type writer struct{ strings.Builder }

func (w *writer) term(t *term) {
	if w.Len() > maxOutput {
		return
	}
	switch t.op {
	case opNone:
		w.WriteString(never)
	case opEmpty:
	case opAssert:
		w.WriteString(string(t.assertion))
	case opChars:
		w.WriteString(t.chars.String())
	case opConcat:
		w.term(t.a)
		w.term(t.b)
	case opAlt:
		w.group(t)
	case opRepeat:
		if t.a.op == opChars {
			w.term(t.a)
		} else {
			w.group(t.a)
		}
		w.WriteString(quantifier(t.min, t.max))
	}
}

func (w *writer) group(t *term) {
	w.WriteString("(?:")
	w.options(t)
	w.WriteString(")")
}

func (w *writer) options(t *term) {
	for i, option := range t.options() {
		if i > 0 {
			w.WriteString("|")
		}
		w.term(option)
	}
}

func quantifier(least, most int) string {
	switch {
	case least == 0 && most == unbounded:
		return "*"
	case least == 1 && most == unbounded:
		return "+"
	case least == 0 && most == 1:
		return "?"
	case most == unbounded:
		return "{" + strconv.Itoa(least) + ",}"
	default:
		return "{" + strconv.Itoa(least) + "," + strconv.Itoa(most) + "}"
	}
}
