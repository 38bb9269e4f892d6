package config

import (
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

func (ns *namespace) readPrincipals(list []yamlfile.Node) {
	for _, item := range list {
		if principal, ok := parseValue(item, ns.filledGlob); ok {
			ns.Principals, ns.principalNodes = append(ns.Principals, principal), append(ns.principalNodes, item)
		}
	}
	ns.hasPrincipals = len(list) > 0
}

// checkPrincipalRouting checks a listener on which the principal picks the namespace: some namespace of the cluster
// must list principals, and no two may list the same text.
func checkPrincipalRouting(c *cluster, listener yamlfile.Node) {
	owners, anyPrincipals := map[string]*namespace{}, false
	for _, ns := range c.namespaces {
		anyPrincipals = anyPrincipals || ns.hasPrincipals
		for i, principal := range ns.Principals {
			if owner := owners[principal.String()]; owner == nil {
				owners[principal.String()] = ns
			} else if owner != ns {
				ns.principalNodes[i].Errorf("principal %q would land in both %s and %s", principal, owner.Name, ns.Name)
			}
		}
	}
	if !anyPrincipals {
		listener.Errorf("has no namespace, and no namespace of cluster %s has principals, so nobody could connect", c.Name)
	}
}
