package yamlfile

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Filler puts values in place of the placeholders in a text.
type Filler func(text string) (string, error)

// Filled returns the same value, but its keys and texts, at any depth, are read through fill. Secrets are not.
func (n Node) Filled(fill Filler) Node {
	n.fill = fill
	return n
}

// filled returns a text of n with its placeholders filled. It reports false for a mistake.
func (n Node) filled(text string) (string, bool) {
	if n.fill == nil || !strings.Contains(text, "{") {
		return text, true
	}
	text, err := n.fill(text)
	if !n.Check(err) {
		return "", false
	}
	return text, true
}

// Mentions reports whether a text at any depth of the value matches pattern, once its variables are expanded.
func (n Node) Mentions(pattern *regexp.Regexp) bool {
	switch {
	case n.IsMapping():
		return slices.ContainsFunc(n.Entries(), func(e Entry) bool { return e.Value.Mentions(pattern) })
	case n.IsList():
		return slices.ContainsFunc(n.Items(), func(item Node) bool { return item.Mentions(pattern) })
	case !n.IsScalar() || !strings.Contains(n.value.Value, "{"):
		return false
	}
	text, _ := n.Lenient().scalar(true)
	return pattern.MatchString(text)
}

// composed is a mapping or a list that was put together from several. Each part keeps its own file and line.
type composed struct {
	entries []Entry
	items   []Node
}

func (n Node) composedEntries() []Entry {
	entries := slices.Clone(n.composed.entries)
	for i := range entries {
		entries[i].Value.fill = n.fill
	}
	return entries
}

// Merge returns a mapping with the keys of both. Where both have a key, both gives its value, unless one has it blank.
func Merge(under, over Node, both func(under, over Entry) Node) Node {
	if !over.Present() {
		return under
	}
	entries := under.Entries()
	index := make(map[string]int, len(entries))
	for i, entry := range entries {
		index[entry.Name] = i
	}
	for _, entry := range over.Entries() {
		switch i, found := index[entry.Name]; {
		case !found:
			entries = append(entries, entry)
		case !entries[i].Value.Present():
			entries[i] = entry
		case entry.Value.Present():
			entries[i].Value = both(entries[i], entry)
		}
	}
	over.value, over.composed = &yaml.Node{Kind: yaml.MappingNode}, &composed{entries: entries}
	return over
}

// JoinEntries returns a mapping with all the entries of both, so a key may come twice.
func JoinEntries(first, second Node) Node {
	entries := slices.Concat(first.Entries(), second.Entries())
	second.value, second.composed = &yaml.Node{Kind: yaml.MappingNode}, &composed{entries: entries}
	return second
}

// JoinItems returns a list with the items of both.
func JoinItems(first, second Node) Node {
	items := slices.Concat(first.Items(), second.Items())
	second.value, second.composed = &yaml.Node{Kind: yaml.SequenceNode}, &composed{items: items}
	return second
}
