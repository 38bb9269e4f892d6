package diff

import (
	"slices"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// kinds are the kinds of name, by naming.Kind.
var kinds = []string{"topics", "groups", "transactional ids"}

func (c *Comparison) addNamespace(ns *snapshot.Namespace) {
	c.Add(harmless, Names, ns.Name, "the namespace is new, with the topics %s on cluster %s", ns.Topics, ns.Cluster.Name)
	for i, noun := range kinds {
		mapper := ns.Mapper(naming.Kind(i))
		if mapper.Pattern() == (naming.Pattern{}) && ns.Scope != snapshot.ScopeUnset {
			c.Add(breaking, Names, ns.Name, "its scope reaches %s that no pattern makes its own", noun)
		}
		c.compareAliases(ns.Name, noun, nil, aliasesOf(ns, mapper))
	}
}

// SameCluster reports whether two entries lead to one cluster, as far as their addresses tell.
func SameCluster(a, b *snapshot.Cluster) bool {
	return slices.ContainsFunc(a.Bootstrap, func(address string) bool { return slices.Contains(b.Bootstrap, address) })
}

func (c *Comparison) compareNames(was, now *snapshot.Namespace) {
	closes := was.Cluster.Name != now.Cluster.Name
	if !SameCluster(was.Cluster, now.Cluster) {
		closes = true
		c.Add(breaking, Names, now.Name, "it moves from the cluster at %s to the one at %s, and its data does not", was.Cluster.Bootstrap[0], now.Cluster.Bootstrap[0])
	}
	if registry := registryOf(was); registry != "" && registry != registryOf(now) {
		c.Add(breaking, Names, now.Name, "it leaves the schema registry at %s, and its subjects stay there", registry)
	}
	if scopes := []string{"none", "rest", "cluster"}; was.Scope != now.Scope {
		c.Add(breaking, Names, now.Name, "scope changes from %s to %s", scopes[was.Scope], scopes[now.Scope])
	}
	for i, noun := range kinds {
		before, after := was.Mapper(naming.Kind(i)), now.Mapper(naming.Kind(i))
		aliasesDiffer := c.compareAliases(now.Name, noun, aliasesOf(was, before), aliasesOf(now, after))
		c.reportNewOwners(now, naming.Kind(i))
		if before.Equal(after) {
			continue
		}
		closes = true
		switch {
		case before.Pattern() != after.Pattern():
			c.Add(breaking, Names, now.Name, "its %s are stored as %s and no longer as %s, so it loses sight of those that exist", noun, after, before)
		case usesPhysicalNames(before) != usesPhysicalNames(after):
			c.Add(breaking, Names, now.Name, "patterns.mode changes, so clients must use other names for their %s", noun)
		case !aliasesDiffer || after.Pattern() == naming.Pattern{}:
			c.Add(breaking, Names, now.Name, "it sees other %s: it maps nothing, and what others own or the store hides has changed", noun)
		}
	}
	if closes {
		c.Add(harmless, Connections, now.Name, "its connections will close")
	}
	for _, e := range edits(sharesOf(was), sharesOf(now)) {
		c.Add(harmless, Permissions, now.Name, "%s", e) // What it does to a borrower is reported for that one.
	}
}

// reportNewOwners reports each new namespace whose pattern fits the target of one of ns's aliases.
func (c *Comparison) reportNewOwners(ns *snapshot.Namespace, kind naming.Kind) {
	for name, alias := range ns.Mapper(kind).Aliases() {
		if _, borrowed := ns.Borrows[name]; borrowed && kind == naming.Topic {
			continue
		}
		if owner := c.New.Owner(ns.Cluster, kind, alias.Name); owner != nil && c.olds[owner.Name] == nil {
			c.Add(breaking, Names, owner.Name, "it would own the %s %s, which %s uses as %q", kind, alias.Name, ns.Name, name)
		}
	}
}

// registryOf returns the URL of a namespace's schema registry, if it has one.
func registryOf(ns *snapshot.Namespace) string {
	if ns.Cluster.Registry == nil {
		return ""
	}
	return ns.Cluster.Registry.URL
}

// usesPhysicalNames reports whether clients use physical names.
func usesPhysicalNames(m *naming.Mapper) bool {
	prefix, suffix := m.Affixes()
	return m.Pattern() != naming.Pattern{Prefix: prefix, Suffix: suffix}
}

// aliasesOf says what each alias and each borrowed name stands for.
func aliasesOf(ns *snapshot.Namespace, mapper *naming.Mapper) settings {
	all := settings{}
	for name, alias := range mapper.Aliases() {
		all[name] = alias.Name + map[bool]string{true: " (read-only)"}[alias.ReadOnly]
	}
	if mapper != ns.Topics {
		return all
	}
	for name, borrow := range ns.Borrows {
		if borrow.Owner == nil {
			all[name] = "nothing, since " + borrow.From + " does not offer it"
		} else {
			all[name] = mapper.Aliases()[name].Name + ", borrowed from " + borrow.From + map[bool]string{true: " to write", false: " to read"}[borrow.Writable]
		}
	}
	return all
}

// compareAliases reports whether any differ. Each difference is breaking: even a new alias takes the place of the
// namespace's own name.
func (c *Comparison) compareAliases(namespace, noun string, was, now settings) bool {
	changed := edits(was, now)
	for _, e := range changed {
		switch {
		case e.was == "":
			c.Add(breaking, Names, namespace, "among its %s, %q now stands for %s", noun, e.key, e.now)
		case e.now == "":
			c.Add(breaking, Names, namespace, "among its %s, %q no longer stands for %s", noun, e.key, e.was)
		default:
			c.Add(breaking, Names, namespace, "among its %s, %q now stands for %s; it was %s", noun, e.key, e.now, e.was)
		}
	}
	return len(changed) > 0
}

func sharesOf(ns *snapshot.Namespace) settings {
	all := settings{}
	for _, share := range ns.Shares {
		for _, with := range share.With {
			all["the offer to "+with.String()+map[bool]string{true: " to write ", false: " to read "}[share.Writable]+share.Topic] = "on"
		}
	}
	return all
}
