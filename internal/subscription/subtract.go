package subscription

import "slices"

// trie is a set of names to take out of a regex. RE2 has no "and not", so the regex is unfolded along the trie.
type trie struct {
	next map[byte]*trie

	name   bool  // the text that leads here is in the set
	longer bool  // so is every longer text that starts with it
	ending *trie // so is this text followed by one of these, which are written backwards
}

// insert returns the node for text, adding what is missing. With fold, "." and "_" lead to the same nodes; a trie
// always folds or never does.
func (n *trie) insert(text string, fold bool) *trie {
	for i := range len(text) {
		c := text[i]
		if n.next[c] == nil {
			if n.next == nil {
				n.next = map[byte]*trie{}
			}
			child := &trie{}
			n.next[c] = child
			if fold && (c == '.' || c == '_') {
				n.next['.'], n.next['_'] = child, child
			}
		}
		n = n.next[c]
	}
	return n
}

type subtraction struct {
	t             *term
	set           *trie
	before, after side
}

// subtract matches what t matches, between before and after, except the names in set. It returns t itself if t
// matches none of them, so the result grows only with the names that matter.
func (g *algebra) subtract(t *term, set *trie, before, after side) *term {
	if set == nil || t == g.none {
		return t
	}
	if !t.asserts {
		before, after = edge, edge
	}
	key := subtraction{t, set, before, after}
	if left, ok := g.subtracted[key]; ok {
		return left
	}
	g.steps++
	if g.overBudget() {
		return g.none
	}
	if set.ending != nil {
		t = g.reverse(g.subtract(g.reverse(t), set.ending, after, before))
	}
	left := func(c byte, rest *term) *term {
		if set.longer {
			return g.none
		}
		return g.subtract(rest, set.next[c], sideOf(c), after)
	}
	matchesEmpty := t.empty.has(before, after)
	changes := matchesEmpty && set.name
	for c := range t.first.all() {
		if !changes && (set.longer || set.next[c] != nil) {
			rest := g.derive(t, before, c)
			changes = left(c, rest) != rest
		}
	}
	if changes {
		t = g.splitOnFirstChar(t, before, matchesEmpty && !set.name, left)
	}
	g.subtracted[key] = t
	return t
}

func reverseString(text string) string {
	b := []byte(text)
	slices.Reverse(b)
	return string(b)
}
