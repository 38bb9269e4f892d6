package access

import "github.com/twmb/franz-go/pkg/kmsg"

// Why returns the grants that allow a client an operation on a resource, and the ACLs that allow or deny it. It tries
// each one alone, so it is for explanations and not for requests.
func (r *Rules) Why(who *Principal, acls *ACLs, operation Operation, kind ResourceType, name string) (grants []*Grant, stored []ACL) {
	for g := range r.All() {
		if (&Rules{Grants: []Grant{*g}}).For(who, nil).Allows(operation, kind, name) {
			grants = append(grants, g)
		}
	}
	onResource := Everything()
	onResource.Type, onResource.Name, onResource.Pattern = kind, &name, kmsg.ACLResourcePatternTypeMatch
	for _, a := range acls.Select(onResource) {
		alone := new(Rules).For(who, new(ACLs).With(map[ACL]bool{a: true}))
		if alone.Allows(operation, kind, name) || alone.stored(pattern{name: name, kind: kind}).denied.Has(operation) {
			stored = append(stored, a)
		}
	}
	return grants, stored
}
