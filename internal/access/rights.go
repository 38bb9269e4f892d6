package access

import (
	"reflect"
	"slices"
)

// Rights are what one client may do, under one config and one set of ACLs. They never change, and their checks
// allocate nothing. Nil, for a namespace without access settings, allows everything.
type Rights struct {
	audit, admin bool
	granted      []Allowance
	indexes      []*index
}

// For picks out the grants and ACLs that apply to a client. Nil rules give nil.
func (r *Rules) For(who *Principal, acls *ACLs) *Rights {
	if r == nil {
		return nil
	}
	rights := &Rights{audit: r.Audit}
	for g := range r.All() {
		if g.isFor(who) {
			rights.granted = append(rights.granted, g.Allows...)
			rights.admin = rights.admin || g.Admin
		}
	}
	for _, name := range append([]string{wildcard}, who.Names...) {
		rights.indexes = append(rights.indexes, acls.of(userType+name).from(who.Host)...)
	}
	return rights
}

// Enforced reports whether a denial refuses the request, and is not only reported.
func (r *Rights) Enforced() bool { return r != nil && !r.audit }

// IsAdmin reports whether the client has the admin role.
func (r *Rights) IsAdmin() bool { return r == nil || r.admin }

// Granted returns what the client's grants allow. ACLs may allow or deny more.
func (r *Rights) Granted() []Allowance { return r.granted }

// Allows reports whether the client may do an operation on a resource.
func (r *Rights) Allows(operation Operation, kind ResourceType, name string) bool {
	return r == nil || r.On(kind, name).Has(operation)
}

// On returns all that the client may do on a resource: what a grant or an ACL allows, and no ACL denies.
func (r *Rights) On(kind ResourceType, name string) Operations {
	found := r.stored(pattern{name: name, kind: kind})
	for i := range r.granted {
		found.allowed |= r.granted[i].on(kind, name)
	}
	return found.allowed.withImplied() &^ found.denied
}

// stored returns what the ACLs say of every resource that p stands for.
func (r *Rights) stored(p pattern) (found entry) {
	for _, x := range r.indexes {
		found = found.plus(x.on(p))
	}
	return found
}

// MayBeIdempotent reports whether the client may have a producer id without a transactional id. As in Kafka, that takes
// IdempotentWrite on the cluster, or Write on some topic.
func (r *Rights) MayBeIdempotent() bool {
	if r.Allows(IdempotentWrite, Cluster, ClusterName) {
		return true
	}
	for _, a := range r.granted {
		for _, names := range a.Names {
			// A name that no literal ACL can hold stands in for those that a star matches.
			if a.Type == Topic && r.Allows(Write, Topic, names.Example("\xff")) {
				return true
			}
		}
	}
	for _, x := range r.indexes {
		for p, e := range x.byName {
			if p.kind == Topic && e.allowed.Has(Write) && !r.stored(p).denied.Has(Write) {
				return true
			}
		}
	}
	return false
}

// Equal reports whether two rights come from the same grants and ACLs. A change to another principal's leaves them equal.
func (r *Rights) Equal(o *Rights) bool {
	if r == nil || o == nil {
		return r == o
	}
	return r.audit == o.audit && r.admin == o.admin && slices.Equal(r.indexes, o.indexes) && reflect.DeepEqual(r.granted, o.granted)
}
