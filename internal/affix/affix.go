// Package affix indexes many prefix-and-suffix pairs, so that asking which of them owns a name, or overlaps another
// pair, costs the length of the name and not the number of pairs.
package affix

// Pair stands for every name made of Prefix, at least one byte, and Suffix.
type Pair struct{ Prefix, Suffix string }

// Set is a set of pairs: a trie of the prefixes, each with a trie of its suffixes read backwards. The zero value is
// empty. It is safe for concurrent use once nothing more is added.
type Set struct {
	// Fold makes "." and "_" equal, as they are when Kafka checks a new topic for collisions. Set it before Add.
	Fold bool

	root node
}

type node struct {
	edges    []edge
	suffixes *node // in the prefix trie: the suffixes of the pairs whose prefix ends here
	ends     bool  // in a suffix trie: a suffix ends here
	id       int   // in a suffix trie: the pair that ends here, or else any pair that ends below
}

type edge struct {
	on byte
	to *node
}

// Add puts a pair in the set under an id of the caller's choice.
func (s *Set) Add(p Pair, id int) {
	n := &s.root
	for i := range len(p.Prefix) {
		n = n.ensureNext(s.key(p.Prefix[i]), id)
	}
	if n.suffixes == nil {
		n.suffixes = &node{id: id}
	}
	n = n.suffixes
	for i := len(p.Suffix) - 1; i >= 0; i-- {
		n = n.ensureNext(s.key(p.Suffix[i]), id)
	}
	n.ends, n.id = true, id
}

// Owns reports whether some pair stands for the name. It does not allocate.
func (s *Set) Owns(name string) bool {
	n := &s.root
	for i := 0; n != nil && i < len(name); i++ {
		if end := s.descend(n.suffixes, name[i+1:]); end != nil && end.ends {
			return true
		}
		n = n.next(s.key(name[i]))
	}
	return false
}

// Overlaps finds a pair that shares a name with p, among those whose prefix is no longer than p's. So checking and
// then adding pairs in order of prefix length finds an overlap if there is any.
func (s *Set) Overlaps(p Pair) (id int, found bool) {
	for n, i := &s.root, 0; n != nil; i++ {
		if end := s.descend(n.suffixes, p.Suffix); end != nil {
			return end.id, true
		}
		if i == len(p.Prefix) {
			break
		}
		n = n.next(s.key(p.Prefix[i]))
	}
	return 0, false
}

// descend reads text backwards down a suffix trie until a suffix or the text ends. It returns nil if they differ first.
func (s *Set) descend(n *node, text string) *node {
	for i := len(text) - 1; n != nil && !n.ends && i >= 0; i-- {
		n = n.next(s.key(text[i]))
	}
	return n
}

func (s *Set) key(b byte) byte {
	if s.Fold && b == '.' {
		return '_'
	}
	return b
}

func (n *node) next(b byte) *node {
	for _, e := range n.edges {
		if e.on == b {
			return e.to
		}
	}
	return nil
}

// ensureNext returns the child for b, and adds it with this id if it is missing.
func (n *node) ensureNext(b byte, id int) *node {
	to := n.next(b)
	if to == nil {
		to = &node{id: id}
		n.edges = append(n.edges, edge{b, to})
	}
	return to
}
