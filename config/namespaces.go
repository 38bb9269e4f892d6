package config

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/naming"
)

// namespace is a namespace that is being loaded, with the positions that later checks report mistakes at.
type namespace struct {
	*snapshot.Namespace
	key        yamlfile.Node // where it is defined
	cluster    *cluster      // nil after a mistake
	policies   []*rule.Policy
	hasMappers bool

	topologyGrants yamlfile.Node // access.topology

	hasPrincipals  bool            // set even if they are all invalid
	principalNodes []yamlfile.Node // one for each of Principals

	shareNodes  []yamlfile.Node          // one for each of Shares
	borrowNodes map[string]yamlfile.Node // one for each of Borrows
}

func (ns *namespace) values() naming.Values {
	return naming.Values{Tenant: ns.Tenant, Instance: ns.Instance, Environment: ns.Environment}
}

// readNamespaces reads and checks the namespaces. A config with one cluster and no namespaces gets one named default.
func (l *loader) readNamespaces(n yamlfile.Node) {
	entries := n.Entries()
	for _, entry := range entries {
		l.readNamespace(entry, false)
	}
	if len(entries) == 0 && len(l.clusters) > 1 {
		n.Errorf("is required where there are several clusters")
	} else if len(entries) == 0 && (!n.Present() || n.IsMapping()) {
		l.readNamespace(yamlfile.Entry{Name: "default", Key: n, Value: n}, true)
	}
	for _, name := range sortedNames(l.namespaces) {
		ns := l.namespaces[name]
		l.out.Namespaces = append(l.out.Namespaces, ns.Namespace)
		if ns.cluster != nil {
			ns.cluster.namespaces = append(ns.cluster.namespaces, ns)
		}
	}
	for _, c := range l.clusters {
		l.checkNamespacesDisjoint(c)
	}
	l.hideStores()
	for _, ns := range l.namespaces {
		if ns.hasMappers {
			ns.checkShares()
		}
	}
}

// readNamespace reads one entry, which lists may expand into many namespaces. implicit marks the default namespace of
// a config that defines none, to which every policy applies.
func (l *loader) readNamespace(entry yamlfile.Entry, implicit bool) {
	m := entry.Value.Mapping()
	defer m.Close()

	onCluster := l.chooseCluster(m.Get("cluster"))
	shared, ownPatterns := snapshot.Namespace{}, patterns{invalid: true}
	if onCluster != nil {
		shared.Cluster, shared.Upstream, ownPatterns = onCluster.Cluster, onCluster.Upstream, onCluster.patterns
	}
	noNewMistakes := m.Mark()
	combinations := l.expand(entry, m)
	if n := m.Get("patterns"); n.Present() {
		ownPatterns = readPatterns(n)
	}
	scope := m.Get("scope")
	switch scope.OneOf("rest", "cluster") {
	case "rest":
		shared.Scope = snapshot.ScopeRest
	case "cluster":
		shared.Scope = snapshot.ScopeCluster
	}
	mappable := noNewMistakes() && !ownPatterns.invalid

	allAliases := readAliases(m.Get("aliases"))
	upstream := m.Get("upstream").Mapping()
	shared.Upstream = readUpstream(upstream, shared.Upstream)
	upstream.Close()
	quotas := m.Get("quotas").Mapping()
	shared.Connections = quotas.Get("connections").Int(1, math.MaxInt32, 0)
	shared.ConnectionsPerPrincipal = quotas.Get("connections_per_principal").Int(1, math.MaxInt32, 0)
	shared.ProduceRate, shared.FetchRate = readRate(quotas.Get("produce_rate")), readRate(quotas.Get("fetch_rate"))
	shared.SharedRates = readSharedRates(quotas.Get("shared"), &shared)
	rules := l.readRules(m, quotas, implicit)
	quotas.Close()
	principals := nonEmptyItems(refuseBlank(m.Get("principals")))
	accessSettings, shares, borrows, blocked := m.Get("access"), m.Get("shares"), m.Get("borrows"), m.Get("blocked")
	shared.Fence = readFence(m.Get("fence"))

	for _, values := range combinations {
		name, err := fillPlaceholders(entry.Name, values)
		entry.Key.Check(err)
		if other := l.namespaces[name]; other != nil {
			entry.Key.Errorf("namespace %q is defined twice, first at %s", name, other.key.Position())
			continue
		}
		if strings.TrimSpace(name) == "" {
			entry.Key.Errorf("a namespace needs a name")
		}
		ns := &namespace{Namespace: new(shared), key: entry.Key, cluster: onCluster}
		ns.Name, ns.Tenant, ns.Instance, ns.Environment = name, values.Tenant, values.Instance, values.Environment
		l.namespaces[name] = ns
		ns.readPrincipals(principals)
		ns.readAccess(accessSettings)
		ns.readShares(shares)
		ns.readBorrows(borrows)
		ns.readBlocked(blocked)
		l.buildJudge(ns, rules)
		if mappable {
			ns.buildMappers(ownPatterns, allAliases, scope)
		}
	}
}

// buildMappers renders the patterns with the namespace's values, and builds a mapper for each kind of name.
func (ns *namespace) buildMappers(p patterns, allAliases [kindCount]aliases, scope yamlfile.Node) {
	rendered, err := p.render(ns.values())
	if err != nil {
		ns.key.Check(err)
		return
	}
	if ns.Scope != snapshot.ScopeUnset && !slices.Contains(rendered[:], naming.Pattern{}) {
		scope.Errorf(`is for a namespace that maps nothing; give this one patterns: { topic: "{topic}" }, or no scope`)
	}
	var mappers [kindCount]*naming.Mapper
	for kind := range kindCount {
		mappers[kind] = allAliases[kind].mapper(kind, rendered[kind], p.require)
	}
	ns.Topics, ns.Groups, ns.TransactionalIDs = mappers[naming.Topic], mappers[naming.Group], mappers[naming.TransactionalID]
	ns.hasMappers = !slices.Contains(mappers[:], nil)
}

// checkNamespacesDisjoint confines the cluster's scope: rest namespace, and records a mistake for each pair of
// namespaces that could reach each other's names.
func (l *loader) checkNamespacesDisjoint(c *cluster) {
	var mapped []*snapshot.Namespace
	for _, ns := range c.namespaces {
		if ns.hasMappers {
			mapped = append(mapped, ns.Namespace)
		}
	}
	snapshot.ConfineRest(mapped)
	for _, err := range splitJoined(snapshot.Overlap(mapped)) {
		at := c.namespaces[0]
		if overlap, ok := errors.AsType[*snapshot.OverlapError](err); ok {
			at = l.namespaces[overlap.B.Name]
		}
		at.key.Check(err)
	}
}
