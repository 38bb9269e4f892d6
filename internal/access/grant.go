package access

import (
	"iter"
	"net/netip"
	"slices"

	"github.com/topicwarden/topicwarden/internal/glob"
)

// Anonymous is the principal of a client that has no login.
const Anonymous = "ANONYMOUS"

// Principal is who a client has proven to be, and where it connects from.
type Principal struct {
	// Names has one name, or each of a certificate's. What is allowed to any of them is allowed, unless it is denied to any.
	Names       []string
	HasSubject  bool // the first name is a certificate's subject
	Memberships []string
	Host        netip.Addr
}

// Matches reports whether one of the client's names matches a glob of principals. A subject has backslashes of its
// own, as in `CN=Doe\, Jo`, so it also matches a glob that was copied from Kafka with them.
func (who *Principal) Matches(principal glob.Glob) bool {
	return slices.ContainsFunc(who.Names, principal.Match) || who.HasSubject && principal.MatchWithBackslashes(who.Names[0])
}

// Rules are a namespace's access settings.
type Rules struct {
	// Audit means that denials are reported and not enforced.
	Audit bool
	// Grants are those in the config. All also gives those of Topologies.
	Grants []Grant
	// Topologies has the grants of each topology. Namespaces with the same topology share its slice.
	Topologies [][]Grant
}

// All yields every grant: the config's, then the topologies'.
func (r *Rules) All() iter.Seq[*Grant] {
	return func(yield func(*Grant) bool) {
		for _, grants := range append([][]Grant{r.Grants}, r.Topologies...) {
			for i := range grants {
				if !yield(&grants[i]) {
					return
				}
			}
		}
	}
}

// Grant allows something to some principals.
type Grant struct {
	Principals, Memberships []glob.Glob
	Allows                  []Allowance
	// Admin makes them the namespace's administrators, whom no ACL can keep from the ACL calls.
	Admin bool
	// Source says where the grant is written.
	Source string
}

// Allowance is some operations on the resources of one type whose names match.
type Allowance struct {
	Type       ResourceType
	Names      []glob.Glob
	Operations Operations
	// Exact, if set, holds all that Names match, so that a check on a long list costs one look-up.
	Exact map[string]bool
}

// Role is the operations that a grant allows on each type of resource. A type that it lacks is not for this role.
type Role map[ResourceType]Operations

// Roles returns the roles by name.
func Roles() map[string]Role {
	look := Of(Describe, DescribeConfigs)
	roles := map[string]Role{
		"viewer":   {Topic: look, Group: look, TransactionalID: Of(Describe)},
		"consumer": {Topic: look | Of(Read), Group: look | Of(Read)},
		"producer": {Topic: look | Of(Write), TransactionalID: Of(Describe, Write), Cluster: Of(IdempotentWrite)},
		"owner":    {Topic: Of(All), Group: Of(All), TransactionalID: Of(All)},
		"admin":    {Topic: Of(All), Group: Of(All), TransactionalID: Of(All), Cluster: Of(All)},
	}
	for _, role := range roles {
		role[Subject] = role[Topic]
	}
	return roles
}

// isFor reports whether the grant names the principal, or one of its memberships.
func (g *Grant) isFor(who *Principal) bool {
	return slices.ContainsFunc(g.Principals, who.Matches) ||
		slices.ContainsFunc(who.Memberships, func(name string) bool { return glob.Any(g.Memberships, name) })
}

// on returns what the allowance gives on one resource.
func (a *Allowance) on(kind ResourceType, name string) Operations {
	if a.Type != kind || !a.Exact[name] && (a.Exact != nil || !glob.Any(a.Names, name)) {
		return 0
	}
	return a.Operations
}

// Gives reports whether the allowance has an operation, or one that implies it.
func (a *Allowance) Gives(operation Operation) bool { return a.Operations.withImplied().Has(operation) }
