package access

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// ACLs are one namespace's ACLs at one moment. They never change, and nil is none.
type ACLs struct {
	byPrincipal map[string]*principalACLs
	count       int
	// sorted is made by the first Select, so that a listing or a filter costs one pass.
	sorted   []ACL
	sortOnce sync.Once
}

// principalACLs are the ACLs that name one principal. Later sets share it for as long as those stay the same.
type principalACLs struct {
	acls   map[ACL]struct{}
	byHost map[string]*index
	// rangeLengths are the prefix lengths of the hosts that are ranges, each once and in order.
	rangeLengths []int
}

// Len is the number of ACLs.
func (s *ACLs) Len() int {
	if s == nil {
		return 0
	}
	return s.count
}

// of returns a principal's ACLs, which may be none.
func (s *ACLs) of(principal string) principalACLs {
	if s == nil || s.byPrincipal[principal] == nil {
		return principalACLs{}
	}
	return *s.byPrincipal[principal]
}

// Has reports whether an ACL is in the set.
func (s *ACLs) Has(a ACL) bool {
	_, found := s.of(a.Principal).acls[a]
	return found
}

// With returns the set that has the ACLs which changes maps to true, and lacks those that it maps to false.
func (s *ACLs) With(changes map[ACL]bool) *ACLs {
	next := &ACLs{byPrincipal: map[string]*principalACLs{}, count: s.Len()}
	edited := map[string]map[ACL]struct{}{}
	for a, present := range changes {
		if s.Has(a) == present {
			continue
		}
		if edited[a.Principal] == nil {
			edited[a.Principal] = map[ACL]struct{}{}
			maps.Copy(edited[a.Principal], s.of(a.Principal).acls)
		}
		if present {
			edited[a.Principal][a] = struct{}{}
			next.count++
		} else {
			delete(edited[a.Principal], a)
			next.count--
		}
	}
	if len(edited) == 0 {
		return s
	}
	if s != nil {
		maps.Copy(next.byPrincipal, s.byPrincipal)
	}
	for principal, acls := range edited {
		if len(acls) == 0 {
			delete(next.byPrincipal, principal)
		} else {
			next.byPrincipal[principal] = newPrincipalACLs(acls)
		}
	}
	return next
}

// Select returns the ACLs that pass a filter, in the order of Compare.
func (s *ACLs) Select(f Filter) (selected []ACL) {
	if s == nil {
		return nil
	}
	s.sortOnce.Do(func() {
		for _, of := range s.byPrincipal {
			s.sorted = slices.AppendSeq(s.sorted, maps.Keys(of.acls))
		}
		slices.SortFunc(s.sorted, Compare)
	})
	for i := range s.sorted {
		if f.matches(&s.sorted[i]) {
			selected = append(selected, s.sorted[i])
		}
	}
	return selected
}

// Compare orders ACLs by resource first.
func Compare(a, b ACL) int {
	if order := cmp.Or(cmp.Compare(a.Type, b.Type), strings.Compare(a.Name, b.Name)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Pattern, b.Pattern), cmp.Compare(a.Principal, b.Principal), cmp.Compare(a.Host, b.Host),
		cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Permission, b.Permission))
}

// Everything is the filter that every ACL passes.
func Everything() Filter {
	return Filter{
		Type: kmsg.ACLResourceTypeAny, Pattern: kmsg.ACLResourcePatternTypeAny,
		Operation: kmsg.ACLOperationAny, Permission: kmsg.ACLPermissionTypeAny,
	}
}

// index holds the ACLs of one principal and host, so that a check costs the same however many there are.
type index struct {
	byName map[pattern]entry
	// prefixLengths are the lengths of the prefixed names, each once.
	prefixLengths []int
}

// pattern is the resources that an ACL is about. The wildcard is the empty prefix.
type pattern struct {
	name     string
	kind     ResourceType
	prefixed bool
}

// entry is what some ACLs allow and deny.
type entry struct{ allowed, denied Operations }

func (e entry) plus(o entry) entry { return entry{e.allowed | o.allowed, e.denied | o.denied} }

func (a ACL) pattern() pattern {
	prefixed := a.Pattern == kmsg.ACLResourcePatternTypePrefixed
	if !prefixed && a.Name == wildcard {
		return pattern{"", a.Type, true}
	}
	return pattern{a.Name, a.Type, prefixed}
}

func (a ACL) entry() entry {
	if a.Permission == kmsg.ACLPermissionTypeDeny {
		return entry{denied: Of(a.Operation)}
	}
	return entry{allowed: Of(a.Operation)}
}

// hostKey gives every spelling of an address or a range one form. Java writes ::1 as 0:0:0:0:0:0:0:1.
func hostKey(host string) string {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().WithZone("").String()
	}
	if addresses := hostRange(host); addresses.IsValid() {
		return addresses.String()
	}
	return host
}

// hostRange reads a host in CIDR notation (KIP-1276). The result is not valid for any other.
func hostRange(host string) netip.Prefix {
	addresses, _ := netip.ParsePrefix(host)
	if addresses.Addr().Is4In6() { // no client's address has that form
		return netip.Prefix{}
	}
	return addresses.Masked()
}

func newPrincipalACLs(acls map[ACL]struct{}) *principalACLs {
	s := &principalACLs{acls: acls, byHost: map[string]*index{}}
	for a := range acls {
		host, p := hostKey(a.Host), a.pattern()
		if s.byHost[host] == nil {
			s.byHost[host] = &index{byName: map[pattern]entry{}}
			if addresses := hostRange(host); addresses.IsValid() {
				s.rangeLengths = append(s.rangeLengths, addresses.Bits())
			}
		}
		x := s.byHost[host]
		x.byName[p] = x.byName[p].plus(a.entry())
		if p.prefixed && !slices.Contains(x.prefixLengths, len(p.name)) {
			x.prefixLengths = append(x.prefixLengths, len(p.name))
		}
	}
	slices.Sort(s.rangeLengths)
	s.rangeLengths = slices.Compact(s.rangeLengths)
	return s
}

// from returns the indexes whose host covers a client's address.
func (s principalACLs) from(client netip.Addr) (indexes []*index) {
	client = client.Unmap().WithZone("")
	hosts := []string{wildcard, client.String()}
	for _, length := range s.rangeLengths {
		if addresses, _ := client.Prefix(length); addresses.IsValid() {
			hosts = append(hosts, addresses.String())
		}
	}
	for _, host := range hosts {
		if x := s.byHost[host]; x != nil {
			indexes = append(indexes, x)
		}
	}
	return indexes
}

// on returns what the index says of every resource that p stands for.
func (x *index) on(p pattern) entry {
	found := x.byName[p]
	for _, length := range x.prefixLengths {
		if length <= len(p.name) {
			found = found.plus(x.byName[pattern{p.name[:length], p.kind, true}])
		}
	}
	return found
}
