package config

import (
	"fmt"
	"slices"
)

// grantTopologies gives each namespace with access.topology the grants of its policies' topologies. It warns of
// clients in a topology that a namespace does not enforce, unless the namespace says so with `topology: false`.
func (l *loader) grantTopologies() {
	unenforced := map[string][]string{} // namespaces, by the position of a topology's first client
	for _, name := range sortedNames(l.namespaces) {
		ns := l.namespaces[name]
		wanted, hasTopology := ns.topologyGrants.Bool(), false
		for _, p := range ns.Rules.Policies {
			clients := l.topologyClients[p.Topology]
			hasTopology = hasTopology || clients != nil
			switch {
			case clients == nil || clients.Position() == "":
			case wanted:
				grants, warnings := clients.Grants()
				ns.Access.Topologies = append(ns.Access.Topologies, grants)
				for _, warning := range warnings {
					l.warnOnce("%s", warning)
				}
			case !ns.topologyGrants.Present():
				unenforced[clients.Position()] = append(unenforced[clients.Position()], name)
			}
		}
		if wanted && !hasTopology {
			l.warnf("access.topology grants nothing in namespace %s: none of its policies has a topology", name)
		}
	}
	for _, position := range sortedNames(unenforced) {
		names := slices.Compact(unenforced[position])
		where := names[0]
		if len(names) > 1 {
			where += fmt.Sprintf(" and %d more", len(names)-1)
		}
		l.warnf("%s: the topology's consumers, producers, streams and connectors are not enforced in namespace %s; "+
			"access.topology makes grants of them", position, where)
	}
}
