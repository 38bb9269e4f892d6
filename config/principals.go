package config

import (
	"slices"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

func (ns *namespace) readPrincipals(list []yamlfile.Node) {
	for _, item := range list {
		if principal, ok := parseValue(item, glob.Compile); ok {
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

// maxOverlapWarnings bounds the warnings for a cluster: one careless glob can overlap every other.
const maxOverlapWarnings = 10

// warnOfOverlappingPrincipals warns of globs of two namespaces that can match one name, where the principal picks the
// namespace. Such a login is refused.
func (l *loader) warnOfOverlappingPrincipals(c *cluster) {
	picks := func(listener *snapshot.Listener) bool {
		return listener.Namespace == nil && listener.Cluster == c.Cluster
	}
	if !slices.ContainsFunc(l.out.Listeners, picks) {
		return
	}
	var globs []glob.Glob
	var owners []string
	for _, ns := range c.namespaces {
		globs, owners = append(globs, ns.Principals...), append(owners, slices.Repeat([]string{ns.Name}, len(ns.Principals))...)
	}
	warnings := 0
	for i, j := range glob.Pairs(globs) {
		if owners[i] == owners[j] {
			continue
		}
		name, _ := glob.Find([]glob.Glob{globs[i], globs[j]}, nil)
		if name == "" {
			continue
		}
		if warnings++; warnings > maxOverlapWarnings {
			l.warnf("more principals of cluster %s overlap than are listed here", c.Name)
			return
		}
		l.warnf("a principal such as %q cannot log in: it matches both %q of namespace %s and %q of namespace %s",
			name, globs[i], owners[i], globs[j], owners[j])
	}
}
