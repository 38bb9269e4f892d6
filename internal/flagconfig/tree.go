package flagconfig

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// tree is a YAML value under construction: text, or else a mapping. A key that ends in [0] holds a list of one.
type tree struct {
	text     string
	children map[string]*tree
}

// at returns the value at a dotted path, and adds it if it is missing.
func (t *tree) at(path string) *tree {
	for key := range strings.SplitSeq(path, ".") {
		t = t.child(key)
	}
	return t
}

func (t *tree) child(key string) *tree {
	if t.children == nil {
		t.children = map[string]*tree{}
	}
	if t.children[key] == nil {
		t.children[key] = &tree{}
	}
	return t.children[key]
}

// String returns the tree as YAML. It quotes every text, so that a flag's value is never read as YAML or expanded.
// YAML knows all of Go's escapes.
func (t *tree) String() string {
	if t.text != "" {
		return strconv.QuoteToASCII(yamlfile.Escape(t.text))
	}
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(t.children)) {
		value := t.children[key].String()
		if name, isList := strings.CutSuffix(key, "[0]"); isList {
			key, value = name, "["+value+"]"
		}
		entries = append(entries, strconv.QuoteToASCII(key)+": "+value)
	}
	return "{" + strings.Join(entries, ", ") + "}"
}
