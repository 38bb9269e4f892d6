package config

import (
	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/naming"
)

const kinds = naming.TransactionalID + 1

// patterns are a cluster's or a namespace's patterns before any namespace's values are put in.
type patterns struct {
	text    [kinds]string // empty: the topic's prefix and suffix, which default to none
	require bool
	faulty  bool
}

func readPatterns(n yamlfile.Node) patterns {
	clean := n.Mark()
	m := n.Mapping()
	var p patterns
	mapsAny := false
	for kind := range kinds {
		value := m.Get(kind.String())
		if p.text[kind] = value.Word(); p.text[kind] == "" {
			continue
		}
		// Trying it here reports a faulty pattern once, and not for each namespace that uses it.
		rendered, err := naming.Render(kind, p.text[kind], naming.Values{Tenant: "t", Instance: "i", Environment: "e"})
		value.Check(err)
		mapsAny = mapsAny || rendered != naming.Pattern{}
	}
	mode := m.Get("mode")
	if p.require = mode.OneOf("rewrite", "require") == "require"; p.require && !mapsAny && clean() {
		mode.Errorf("require confines clients to a pattern, but no pattern here has a prefix or suffix")
	}
	m.Close()
	p.faulty = !clean()
	return p
}

func (p patterns) render(values naming.Values) (rendered [kinds]naming.Pattern, err error) {
	for kind := range kinds {
		if p.text[kind] == "" {
			rendered[kind] = rendered[naming.Topic]
		} else if rendered[kind], err = naming.Render(kind, p.text[kind], values); err != nil {
			break
		}
	}
	return rendered, err
}

// aliases are a namespace's aliases of one kind.
type aliases struct {
	node    yamlfile.Node
	targets map[string]naming.Alias
}

func readAliases(n yamlfile.Node) (all [kinds]aliases) {
	m := n.Mapping()
	for kind := range kinds {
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

// mapper returns nil if the aliases do not fit the pattern.
func (a aliases) mapper(kind naming.Kind, pattern naming.Pattern, require bool) *naming.Mapper {
	mapper, err := naming.NewMapper(naming.Spec{Kind: kind, Pattern: pattern, Require: require, Aliases: a.targets})
	for _, mistake := range each(err) {
		a.node.Check(mistake)
	}
	return mapper
}
