package config

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/naming"
)

// namespace is a namespace that is being loaded, with the positions that later checks report mistakes at.
type namespace struct {
	*snapshot.Namespace
	key        yamlfile.Node // where it is defined
	cluster    *cluster      // nil after a mistake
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

// readNamespaces reads and checks the namespaces, with what the teams' files add to them.
func (l *loader) readNamespaces(n yamlfile.Node, teams *teams) {
	definitions := l.defineNamespaces(n)
	teams.addTo(definitions, l.out.TeamsMaySet)
	for _, d := range definitions {
		teams.namespaceKeys = l.readNamespace(d)
	}
	teams.checkMaySet()
	l.warnOfUnreadFiles(teams)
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
	l.checkRegistries()
	for _, ns := range l.namespaces {
		if ns.hasMappers {
			ns.checkShares()
		}
	}
}

// readNamespace reads one namespace, and returns the keys that a namespace can have. Its settings come with their
// placeholders filled, and with its override and its team's file merged in.
func (l *loader) readNamespace(d *definition) (keys []string) {
	m := d.settings.Mapping()
	defer m.Close()
	ns := &namespace{key: d.key, cluster: l.chooseCluster(m.Get("cluster")), Namespace: &snapshot.Namespace{
		Name: d.name, Tenant: d.values.Tenant, Instance: d.values.Instance, Environment: d.values.Environment,
	}}
	l.namespaces[ns.Name] = ns
	for _, key := range valueKeys() {
		m.Get(key) // The definition has read it.
	}
	ownPatterns := patterns{invalid: true}
	if c := ns.cluster; c != nil {
		ns.Cluster, ns.Upstream, ownPatterns = c.Cluster, c.Upstream, c.patterns
	}
	noNewMistakes := m.Mark()
	if n := m.Get("patterns"); n.Present() {
		ownPatterns = readPatterns(n.Filled(nil)) // They have {topic} too, and are rendered below.
	}
	scope := m.Get("scope")
	switch scope.OneOf("rest", "cluster") {
	case "rest":
		ns.Scope = snapshot.ScopeRest
	case "cluster":
		ns.Scope = snapshot.ScopeCluster
	}
	mappable := noNewMistakes() && !d.invalid && !ownPatterns.invalid

	allAliases := readAliases(m.Get("aliases"))
	ns.readOwnUpstream(m.Get("upstream"))
	quotas := m.Get("quotas").Mapping()
	ns.Connections = quotas.Get("connections").Int(1, math.MaxInt32, 0)
	ns.ConnectionsPerPrincipal = quotas.Get("connections_per_principal").Int(1, math.MaxInt32, 0)
	ns.ProduceRate, ns.FetchRate = readRate(quotas.Get("produce_rate")), readRate(quotas.Get("fetch_rate"))
	ns.SharedRates = readSharedRates(quotas.Get("shared"), ns.Namespace)
	l.buildJudge(ns, l.readRules(ns, m, quotas, d.implicit), m.Get("policies"))
	quotas.Close()
	ns.readPrincipals(nonEmptyItems(refuseBlank(m.Get("principals"))))
	ns.readAccess(m.Get("access"))
	ns.readShares(m.Get("shares"))
	ns.readBorrows(m.Get("borrows"))
	ns.readBlocked(m.Get("blocked"))
	ns.Fence = readFence(m.Get("fence"))
	if mappable {
		ns.buildMappers(ownPatterns, allAliases, scope)
	}
	return m.Known()
}

// readOwnUpstream lays the namespace's upstream over its cluster's. Opening a key is slow, so settings that many
// namespaces have in common are read once.
func (ns *namespace) readOwnUpstream(n yamlfile.Node) {
	m := n.Mapping()
	defer m.Close()
	key := m.Get("tls").Position() + m.Get("sasl").Position()
	if n.Mentions(placeholder) {
		key += ns.Name
	}
	own, _ := yamlfile.Once(n, key, func() (snapshot.Upstream, error) { return readUpstream(m, snapshot.Upstream{}), nil })
	ns.Upstream.TLS, ns.Upstream.SASL = cmp.Or(own.TLS, ns.Upstream.TLS), cmp.Or(own.SASL, ns.Upstream.SASL)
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
