package subscription

type derivation struct {
	t      *term
	before side
	c      byte
}

// derive is Brzozowski's derivative: what must follow c for t to match. Before is what precedes c. Assertions in front
// of c are evaluated here; later ones remain in the result, and must be evaluated with c before them.
func (g *algebra) derive(t *term, before side, c byte) *term {
	if !t.first.has(c) || g.overBudget() {
		return g.none
	}
	if t.op == opChars {
		return g.empty
	}
	if !t.asserts {
		before = edge
	}
	key := derivation{t, before, c}
	if d, ok := g.derived[key]; ok {
		return d
	}
	g.steps++
	var d *term
	switch t.op {
	case opConcat:
		d = g.concat(g.derive(t.a, before, c), t.b)
		if t.a.empty.has(before, sideOf(c)) {
			d = g.alt(d, g.derive(t.b, before, c))
		}
	case opAlt:
		d = g.mapOptions(t, func(option *term) *term { return g.derive(option, before, c) })
	default: // opRepeat: no other term starts with a character
		least, most := max(t.min-1, 0), max(t.max-1, unbounded)
		if t.a.empty.has(before, sideOf(c)) {
			least = 0 // the required repetitions can all match the empty string here
		}
		d = g.concat(g.derive(t.a, before, c), g.repeat(t.a, least, most))
	}
	g.derived[key] = d
	return d
}

// deriveText returns what must follow text, at the start of a name, for t to match. It also returns the side that
// precedes that remainder.
func (g *algebra) deriveText(t *term, text string) (*term, side) {
	before := edge
	for i := range len(text) {
		t, before = g.derive(t, before, text[i]), sideOf(text[i])
	}
	return t, before
}

func (g *algebra) matches(t *term, name string) bool {
	rest, before := g.deriveText(t, name)
	return rest.empty.has(before, edge)
}

// reverse returns a term that matches t's names read backwards, so that an operation on a name's start can be applied
// to its end.
func (g *algebra) reverse(t *term) *term {
	if r, ok := g.reversed[t]; ok {
		return r
	}
	r := t
	switch {
	case g.overBudget():
		return g.none
	case t.op == opConcat:
		r = g.concat(g.reverse(t.b), g.reverse(t.a))
	case t.op == opAlt:
		r = g.mapOptions(t, g.reverse)
	case t.op == opRepeat:
		r = g.repeat(g.reverse(t.a), t.min, t.max)
	case t.assertion == atStart:
		r = g.intern(shape{op: opAssert, assertion: atEnd})
	case t.assertion == atEnd:
		r = g.intern(shape{op: opAssert, assertion: atStart})
	}
	g.reversed[t], g.reversed[r] = r, t
	return r
}

func (g *algebra) mapOptions(t *term, change func(*term) *term) *term {
	options := t.options()
	g.steps += len(options)
	for i, option := range options {
		options[i] = change(option)
	}
	return g.alt(options...)
}

// splitOnFirstChar rewrites t as a choice on its first character, with next deciding what follows each. If emptyToo, the
// result also matches the empty string.
func (g *algebra) splitOnFirstChar(t *term, before side, emptyToo bool, next func(c byte, rest *term) *term) *term {
	var rests []*term
	leading := map[*term]chars{}
	for c := range t.first.all() {
		rest := next(c, g.derive(t, before, c))
		if _, seen := leading[rest]; !seen {
			rests = append(rests, rest)
		}
		leading[rest] = leading[rest].union(char(c))
	}
	for i, rest := range rests {
		rests[i] = g.concat(g.oneOf(leading[rest]), rest)
	}
	if emptyToo {
		rests = append(rests, g.empty)
	}
	return g.alt(rests...)
}

// resolveLeadingAssertions returns a term that matches t's names, except the empty one, whatever precedes them. So a
// prefix can be put in front of it.
func (g *algebra) resolveLeadingAssertions(t *term) *term {
	return g.splitOnFirstChar(t, edge, false, func(_ byte, rest *term) *term { return rest })
}
