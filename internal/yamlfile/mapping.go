package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Entry is one key of a mapping, with its value.
type Entry struct {
	Name       string
	Key, Value Node
}

// Entries returns a mapping's keys in file order. Keys merged in by << come at the position of the <<, unless the
// mapping sets them itself.
func (n Node) Entries() []Entry {
	if !n.Present() {
		return nil
	}
	if !n.IsMapping() {
		n.Errorf("must be keys and values, not %s", n.describeKind())
		return nil
	}
	if n.composed != nil {
		return n.composedEntries()
	}
	content := n.value.Content
	entries := make([]Entry, 0, len(content)/2)
	taken := make(map[string]*yaml.Node, len(content)/2)
	for i := 0; i < len(content); i += 2 {
		if key := n.child(n.path, content[i]); key.IsScalar() && taken[key.value.Value] == nil {
			taken[key.value.Value] = content[i]
		}
	}
	for i := 0; i+1 < len(content); i += 2 {
		key := n.child(n.path, content[i])
		switch {
		case !key.IsScalar():
			key.Errorf("a key must be a single word or text; put one that starts with { or [ in quotes")
		case key.value.Style == 0 && strings.HasPrefix(key.value.Value, noBreakSpace):
			// Where unknown keys are ignored, this one would otherwise be dropped silently.
			key.Errorf("this line is indented with a no-break space, which YAML does not take for a space")
		case key.value.ShortTag() == "!!merge":
			entries = n.merge(entries, taken, content[i+1])
		case taken[key.value.Value] != content[i]:
			key.Errorf("%s is given twice, first on line %d", key.Quoted(), taken[key.value.Value].Line)
		default:
			key.path = join(n.path, key.value.Value)
			name, ok := key.filled(key.value.Value)
			if name != key.value.Value && ok && taken[name] != nil {
				key.Errorf("%q is given twice, also on line %d", name, taken[name].Line)
			} else if ok {
				taken[name] = content[i]
				entries = append(entries, Entry{Name: name, Key: key, Value: n.child(key.path, content[i+1])})
			}
		}
	}
	return entries
}

// merge appends the entries of the mappings that a << names, except for keys that are taken already.
func (n Node) merge(entries []Entry, taken map[string]*yaml.Node, from *yaml.Node) []Entry {
	for _, merged := range n.child(n.path, from).Items() {
		merged.path = n.path
		for _, entry := range merged.Entries() {
			if taken[entry.Name] == nil {
				taken[entry.Name] = entry.Key.value
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// Mapping reads a value that has a fixed set of keys. The valid keys are those that Get was called for, so a key
// cannot be accepted without being read.
type Mapping struct {
	Node
	entries []Entry
	known   []string
	secret  bool
}

// Mapping starts reading the value's keys. A missing value has none.
func (n Node) Mapping() *Mapping { return &Mapping{Node: n, entries: n.Entries()} }

// Get returns a key's value, which may be missing.
func (m *Mapping) Get(key string) Node {
	if !slices.Contains(m.known, key) {
		m.known = append(m.known, key)
	}
	for _, entry := range m.entries {
		if entry.Name == key {
			return entry.Value
		}
	}
	return Node{source: m.source, path: join(m.path, key), line: m.line, column: m.column}
}

// Known returns the keys that Get was called for.
func (m *Mapping) Known() []string { return m.known }

// Require is Get for a key that must have a value. It records no mistake if the mapping itself is missing or is not a
// mapping.
func (m *Mapping) Require(key string) Node {
	if !m.IsMapping() {
		return m.Get(key)
	}
	return m.Get(key).Required()
}

// Secret returns a key's text, and keeps it out of every message. It reports false for a missing value and a mistake.
func (m *Mapping) Secret(key string) (string, bool) {
	m.secret = true
	return m.Get(key).scalar(true)
}

// Close records a mistake for each key that nobody asked for. At the top of a file, keys that start with x- are left
// alone, as a place for anchors.
func (m *Mapping) Close() {
	for _, entry := range m.entries {
		if slices.Contains(m.known, entry.Name) || m.path == "" && strings.HasPrefix(entry.Name, "x-") {
			continue
		}
		key := entry.Key
		key.path = m.path
		if _, near := Nearest(entry.Name, m.known); m.secret && (!near || entry.Value.Blank()) {
			// In {password: a,b} and {password:a}, YAML takes a part of the password for a key.
			key.Errorf("unknown key; choose from %s, and put a secret in quotes", strings.Join(m.known, ", "))
			continue
		}
		key.Errorf("unknown key %s; %s", key.Quoted(), Suggest(entry.Name, m.known))
	}
}
