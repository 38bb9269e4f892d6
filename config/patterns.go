package config

import (
	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/naming"
)

// kindCount is the number of values of naming.Kind.
const kindCount = naming.TransactionalID + 1

// patterns are a cluster's or a namespace's patterns before any namespace's values are put in.
type patterns struct {
	text    [kindCount]string // empty: the topic's prefix and suffix, which default to none
	require bool
	invalid bool
}

func readPatterns(n yamlfile.Node) patterns {
	noNewMistakes := n.Mark()
	m := n.Mapping()
	var p patterns
	mapsAny := false
	for kind := range kindCount {
		value := m.Get(kind.String())
		p.text[kind] = value.Word()
		if p.text[kind] == "" {
			continue
		}
		// Trying it here reports an invalid pattern once, and not for each namespace that uses it.
		rendered, err := naming.Render(kind, p.text[kind], naming.Values{Tenant: "t", Instance: "i", Environment: "e"})
		value.Check(err)
		mapsAny = mapsAny || rendered != naming.Pattern{}
	}
	mode := m.Get("mode")
	p.require = mode.OneOf("rewrite", "require") == "require"
	if p.require && !mapsAny && noNewMistakes() {
		mode.Errorf("require confines clients to a pattern, but no pattern here has a prefix or suffix")
	}
	m.Close()
	p.invalid = !noNewMistakes()
	return p
}

// render puts a namespace's values into each kind's pattern. A kind without a pattern takes the topic's.
func (p patterns) render(values naming.Values) (rendered [kindCount]naming.Pattern, err error) {
	for kind := range kindCount {
		if p.text[kind] == "" {
			rendered[kind] = rendered[naming.Topic]
			continue
		}
		rendered[kind], err = naming.Render(kind, p.text[kind], values)
		if err != nil {
			return rendered, err
		}
	}
	return rendered, nil
}

// aliases are a namespace's aliases of one kind.
type aliases struct {
	node    yamlfile.Node
	targets map[string]naming.Alias
}

func readAliases(n yamlfile.Node) (all [kindCount]aliases) {
	m := n.Mapping()
	for kind := range kindCount {
		all[kind] = aliases{node: m.Get(kind.String() + "s"), targets: map[string]naming.Alias{}}
		for _, entry := range all[kind].node.Entries() {
			target := entry.Value.Required().Mapping()
			alias := naming.Alias{Name: target.Require("name").Word()}
			if kind == naming.Topic {
				alias.ReadOnly = target.Get("read_only").Bool()
			}
			target.Close()
			if alias.Name != "" {
				all[kind].targets[entry.Name] = alias
			}
		}
	}
	m.Close()
	return all
}

// mapper builds the mapper for a pattern and these aliases. If they are invalid, it records why and returns nil.
func (a aliases) mapper(kind naming.Kind, pattern naming.Pattern, require bool) *naming.Mapper {
	mapper, err := naming.NewMapper(naming.Spec{Kind: kind, Pattern: pattern, Require: require, Aliases: a.targets})
	for _, mistake := range splitJoined(err) {
		a.node.Check(mistake)
	}
	return mapper
}
