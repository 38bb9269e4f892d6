package diff

import (
	"reflect"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

func (c *Comparison) compareAccess(was, now *snapshot.Namespace) {
	c.compareBlocked(now.Name, "principals", withLiteralBackslashes(was.Blocked.Principals), withLiteralBackslashes(now.Blocked.Principals))
	c.compareBlocked(now.Name, "client ids", was.Blocked.ClientIDs, now.Blocked.ClientIDs)
	enforced := func(ns *snapshot.Namespace) bool { return ns.Access != nil && !ns.Access.Audit }
	switch {
	case enforced(was) && !enforced(now):
		c.Add(breaking, Permissions, now.Name, "access is no longer enforced: everyone may do everything")
	case enforced(now) && !enforced(was):
		c.Add(breaking, Permissions, now.Name, "access is now enforced: what no grant or ACL allows is denied")
	case (was.Access == nil) != (now.Access == nil):
		c.Add(harmless, Permissions, now.Name, "access in audit mode is %s", map[bool]string{true: "added", false: "removed"}[was.Access == nil])
	}
	if enforced(was) && was.Cluster.Store != "" && was.Cluster.Store != now.Cluster.Store {
		c.Add(breaking, Permissions, now.Name, "the ACLs in the store %s no longer count", was.Cluster.Store)
	}
	before, after := grantsOf(was), grantsOf(now)
	c.reportExtraRights(changed(before, after), after, now.Name, "lose", enforced(was) && enforced(now))
	c.reportExtraRights(changed(after, before), before, now.Name, "gain", harmless)
}

func (c *Comparison) compareBlocked(namespace, noun string, was, now []glob.Glob) {
	for _, g := range now {
		if !covered(g, was) {
			c.Add(breaking, Logins, namespace, "%s %q are blocked, and their connections will close", noun, g)
		}
	}
	for _, g := range was {
		if !covered(g, now) {
			c.Add(harmless, Logins, namespace, "%s %q are no longer blocked", noun, g)
		}
	}
}

// covered reports whether every name that matches g matches one of others.
func covered(g glob.Glob, others []glob.Glob) bool {
	_, found := glob.Find([]glob.Glob{g}, others)
	return !found
}

// grantsOf returns a namespace's grants, without where they are written.
func grantsOf(ns *snapshot.Namespace) (all []access.Grant) {
	if ns.Access == nil {
		return nil
	}
	for g := range ns.Access.All() {
		all = append(all, access.Grant{Principals: withLiteralBackslashes(g.Principals), Memberships: g.Memberships, Allows: g.Allows, Admin: g.Admin})
	}
	return all
}

// changed returns the grants that have no equal among others. Only those need the search of reportExtraRights, which is slow.
func changed(grants, others []access.Grant) (all []access.Grant) {
	for _, g := range grants {
		same := func(other access.Grant) bool {
			return slices.Equal(g.Principals, other.Principals) && reflect.DeepEqual(g, other)
		}
		if !slices.ContainsFunc(others, same) {
			all = append(all, g)
		}
	}
	return all
}

// reportExtraRights reports what grants allow and others do not. A glob of principals counts as keeping a permission only
// if single grants give it to all of them.
func (c *Comparison) reportExtraRights(grants, others []access.Grant, namespace, verb string, breaks bool) {
	report := func(g access.Grant, noun string, who glob.Glob, isFor func(access.Grant) bool) {
		theirs := slices.DeleteFunc(slices.Clone(others), func(other access.Grant) bool { return !isFor(other) })
		for _, what := range extraRights(g, theirs) {
			c.Add(breaks, Permissions, namespace, "%s %q %s %s", noun, who, verb, what)
		}
	}
	for _, g := range grants {
		for _, who := range g.Principals {
			report(g, "principals", who, func(other access.Grant) bool { return covered(who, other.Principals) })
		}
		for _, who := range g.Memberships {
			report(g, "members of", who, func(other access.Grant) bool {
				return covered(who, other.Memberships) || covered(glob.All(), other.Principals)
			})
		}
	}
}

// extraRights spells out what g allows and the other grants together do not.
func extraRights(g access.Grant, others []access.Grant) (all []string) {
	if g.Admin && !slices.ContainsFunc(others, func(other access.Grant) bool { return other.Admin }) {
		return []string{"the admin role"}
	}
	for _, a := range g.Allows {
		for _, names := range a.Names {
			var lacking []string
			for operation := access.Read; operation <= access.IdempotentWrite; operation++ {
				applies := operation != access.ClusterAction && operation != access.IdempotentWrite || a.Type == access.Cluster
				// Whoever may write a topic may be idempotent too.
				implied := operation == access.IdempotentWrite && len(allowed(others, access.Topic, access.Write)) > 0
				if applies && !implied && a.Gives(operation) && !covered(names, allowed(others, a.Type, operation)) {
					lacking = append(lacking, access.Word(operation))
				}
			}
			if len(lacking) > 0 {
				all = append(all, strings.Join(lacking, ", ")+" on "+access.Word(a.Type)+" "+names.String())
			}
		}
	}
	return all
}

// allowed returns the globs of the resources on which the grants allow an operation.
func allowed(grants []access.Grant, kind access.ResourceType, operation access.Operation) (names []glob.Glob) {
	for _, g := range grants {
		for _, a := range g.Allows {
			if a.Type == kind && a.Gives(operation) {
				names = append(names, a.Names...)
			}
		}
	}
	return names
}
