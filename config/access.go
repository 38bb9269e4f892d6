package config

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// readAccess reads who may do what in the namespace.
func (ns *namespace) readAccess(n yamlfile.Node) {
	if !refuseBlank(n).Present() {
		return
	}
	m := n.Mapping()
	defer m.Close()
	ns.Access = &access.Rules{Audit: m.Get("mode").OneOf("enforce", "audit") == "audit"}
	ns.topologyGrants = m.Get("topology")
	for _, item := range m.Get("grants").Items() {
		ns.Access.Grants = append(ns.Access.Grants, readGrant(item))
	}
}

func readGrant(n yamlfile.Node) access.Grant {
	noNewMistakes := n.Mark()
	m := n.Required().Mapping()
	role, roleName := readRole(m)
	g := access.Grant{
		Principals: readGlobs(m.Get("principals")), Memberships: readGlobs(m.Get("memberships")),
		Admin: roleName == "admin", Source: n.Position(),
	}
	for _, kind := range []access.ResourceType{access.Topic, access.Group, access.TransactionalID, access.Subject} {
		list := refuseBlank(m.Get(access.Word(kind) + "s"))
		names := readGlobs(list)
		switch {
		case g.Admin && list.Present():
			list.Errorf("an admin may do everything in the namespace; for everything on some names, use the role owner")
		case role != nil && role[kind] == 0 && len(names) > 0:
			list.Errorf("the role %s allows nothing on these; give them a grant of their own", roleName)
		case !list.Present() && (g.Admin || roleName == "viewer"):
			names = []glob.Glob{glob.All()}
		}
		if len(names) > 0 {
			g.Allows = append(g.Allows, access.Allowance{Type: kind, Names: names, Operations: role[kind]})
		}
	}
	m.Close()
	switch {
	case !noNewMistakes():
	case len(g.Principals)+len(g.Memberships) == 0:
		n.Errorf("is for nobody: it needs principals or memberships")
	case len(g.Allows) == 0:
		n.Errorf("allows nothing: it needs topics, groups, transactional_ids or subjects")
	case role[access.Cluster] != 0:
		g.Allows = append(g.Allows, access.Allowance{Type: access.Cluster, Names: []glob.Glob{glob.All()}, Operations: role[access.Cluster]})
	}
	return g
}

// readRole reads a grant's role, or its operations as a role without a name. It returns nil after a mistake.
func readRole(m *yamlfile.Mapping) (access.Role, string) {
	role, operations := m.Get("role"), m.Get("operations")
	if role.Present() == operations.Present() {
		m.Errorf("needs either a role or operations")
		return nil, ""
	}
	if role.Present() {
		name := role.OneOf(sortedNames(access.Roles())...)
		return access.Roles()[name], name
	}
	var set access.Operations
	for _, item := range nonEmptyItems(operations) {
		word := item.OneOf("read", "write", "create", "delete", "alter", "describe", "describe_configs", "alter_configs", "all")
		if operation, err := kmsg.ParseACLOperation(word); err == nil {
			set |= access.Of(operation)
		}
	}
	if set == 0 {
		return nil, ""
	}
	return access.Role{access.Topic: set, access.Group: set, access.TransactionalID: set, access.Subject: set}, ""
}
