package subscription

type derivation struct {
	t      *term
	before side
	c      byte
}

// derive is Brzozowski's derivative: what must follow c for t to match. The assertions in front of c are settled
// here; those behind it stay, and so must be read with c before them.
func (g *algebra) derive(t *term, before side, c byte) *term {
	if !t.first.has(c) || g.spent() {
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
		d = g.eachOption(t, func(option *term) *term { return g.derive(option, before, c) })
	default: // opRepeat: no other term starts with a character
		least, most := max(t.min-1, 0), max(t.max-1, unbounded)
		if t.a.empty.has(before, sideOf(c)) {
			least = 0 // the rounds that are owed can match nothing, right here
		}
		d = g.concat(g.derive(t.a, before, c), g.repeat(t.a, least, most))
	}
	g.derived[key] = d
	return d
}

// after is what must follow text, at the start of a name, for t to match; and what lies before that.
func (g *algebra) after(t *term, text string) (*term, side) {
	before := edge
	for i := range len(text) {
		t, before = g.derive(t, before, text[i]), sideOf(text[i])
	}
	return t, before
}

func (g *algebra) matches(t *term, name string) bool {
	rest, before := g.after(t, name)
	return rest.empty.has(before, edge)
}

// reverse matches t's names read backwards. It lets whatever works on a name's start work on its end.
func (g *algebra) reverse(t *term) *term {
	if r, ok := g.reversed[t]; ok {
		return r
	}
	r := t
	switch {
	case g.spent():
		return g.none
	case t.op == opConcat:
		r = g.concat(g.reverse(t.b), g.reverse(t.a))
	case t.op == opAlt:
		r = g.eachOption(t, g.reverse)
	case t.op == opRepeat:
		r = g.repeat(g.reverse(t.a), t.min, t.max)
	case t.assertion == atStart:
		r = g.make(shape{op: opAssert, assertion: atEnd})
	case t.assertion == atEnd:
		r = g.make(shape{op: opAssert, assertion: atStart})
	}
	g.reversed[t], g.reversed[r] = r, t
	return r
}

func (g *algebra) eachOption(t *term, change func(*term) *term) *term {
	options := t.options()
	g.steps += len(options)
	for i, option := range options {
		options[i] = change(option)
	}
	return g.alt(options...)
}

// byFirst rewrites t as a choice on its first character, with next deciding what follows each. If emptyToo, the
// result also matches the empty string.
func (g *algebra) byFirst(t *term, before side, emptyToo bool, next func(c byte, rest *term) *term) *term {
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

// settleStart matches t's names but for the empty one, and no longer looks at what stands before them.
func (g *algebra) settleStart(t *term) *term {
	return g.byFirst(t, edge, false, func(_ byte, rest *term) *term { return rest })
}
