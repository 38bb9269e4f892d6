package config

import (
	"cmp"

	"github.com/topicwarden/topicwarden/internal/affix"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/naming"
)

// readStore returns the prefix of a cluster's store, or "" if it has none.
func readStore(n yamlfile.Node) string {
	if !refuseBlank(n).Present() {
		return ""
	}
	m := n.Mapping()
	defer m.Close()
	value := m.Get("prefix")
	prefix := cmp.Or(value.Word(), "_topicwarden")
	if !legalValue.MatchString(prefix) || len(prefix) > 200 {
		value.Errorf(`%s must be at most 200 ASCII letters, digits, ".", "_" and "-"`, value.Quoted())
	}
	return prefix
}

// readSharedRates reads whether a namespace's rates, which have been read, hold over all replicas.
func readSharedRates(n yamlfile.Node, ns *snapshot.Namespace) bool {
	shared := n.Bool()
	switch {
	case !shared:
	case ns.Cluster != nil && ns.Cluster.Store == "":
		n.Errorf("replicas share rates through the store; add store: {} to clusters.%s", ns.Cluster.Name)
	case ns.ProduceRate == 0 && ns.FetchRate == 0:
		n.Errorf("there is no produce_rate or fetch_rate to share")
	}
	return shared
}

// hideStores keeps every store's topics from every namespace. Two entries of clusters may be one Kafka cluster, so it
// does not ask which a namespace is on.
func (l *loader) hideStores() {
	stores := l.out.StorePatterns()
	keys := map[*cluster]map[snapshot.StoreKey]string{}
	for _, name := range sortedNames(l.namespaces) {
		ns := l.namespaces[name]
		if !ns.hasMappers || len(stores) == 0 {
			continue
		}
		ns.Topics = ns.Topics.Hiding(stores)
		for _, store := range stores {
			ns.checkCannotReach(store.Prefix)
		}
		if ns.Access == nil || ns.cluster == nil || ns.cluster.Store == "" {
			continue
		}
		if keys[ns.cluster] == nil {
			keys[ns.cluster] = map[snapshot.StoreKey]string{}
		}
		if other, taken := keys[ns.cluster][ns.StoreKey()]; taken {
			ns.key.Errorf("has the patterns and the scope of %s, so the two would share their ACLs; only one of them can have access", other)
		}
		keys[ns.cluster][ns.StoreKey()] = name
	}
}

// checkCannotReach records a mistake if the namespace's pattern or an alias leads to one of a store's topics, or to a
// name that Kafka would take for the same.
func (ns *namespace) checkCannotReach(prefix string) {
	own, store := affix.Set{Fold: true}, affix.Set{Fold: true}
	store.Add(affix.Pair{Prefix: prefix}, 0)
	if pattern := ns.Topics.Pattern(); pattern != (naming.Pattern{}) {
		own.Add(affix.Pair(pattern), 0)
	}
	for _, topic := range []string{"acls", "activity", "rates"} {
		if own.Owns(prefix + topic) {
			ns.key.Errorf("its pattern %s reaches the store's topic %s; give the store another prefix", ns.Topics, prefix+topic)
			break
		}
	}
	for logical, alias := range ns.Topics.Aliases() {
		if store.Owns(alias.Name) {
			ns.key.Errorf("alias %q leads into the store, whose topics start with %q", logical, prefix)
		}
	}
}
