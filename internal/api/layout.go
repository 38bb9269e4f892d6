package api

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/kmsgfields"
)

// layout is a row's field roles at one version, ready to be walked.
type layout struct {
	request, reply *node
	flexible       bool
	// unreviewed is set if a field that could hold a name has no role. Such a version is not served.
	unreviewed error
}

// node is one structure of a message.
type node struct {
	*kmsgfields.Struct
	// children are the fields that hold something to map, in the order of their roles and with lists and structures
	// last. So an item's id is checked before its name is touched, and its name is known before its error text.
	children   []child
	untagged   []child           // all the fields that are not tagged, in their order on the wire
	hasIDs     bool              // here or below
	operations *kmsgfields.Field // the authorized operations, if it has them
}

type child struct {
	*kmsgfields.Field
	role      role
	unchecked bool       // it holds topics that need no permission
	node      *node      // nil unless the field holds structures
	check     fieldCheck // nil for most
}

func newLayout(r *row, version int16) *layout {
	request := r.key.Request()
	request.SetVersion(version)
	checks := cmp.Or(r.inPlace, new(inPlace))
	l := &layout{
		flexible: request.IsFlexible(),
		request:  newNode(kmsgfields.Of(request), r.request, checks.request, &r.needs, ""),
		reply:    newNode(kmsgfields.Of(request.ResponseKind()), r.reply, checks.reply, &r.needs, ""),
	}
	if r.audience == everyone {
		l.unreviewed = errors.Join(r.request.checkCovers(l.request.Struct), r.reply.checkCovers(l.reply.Struct))
	}
	return l
}

func newNode(s *kmsgfields.Struct, p fieldRoles, checks fieldChecks, needs *needs, prefix string) *node {
	n := &node{Struct: s, operations: cmp.Or(s.Field("AuthorizedOperations"), s.Field("ClusterAuthorizedOperations"))}
	for i := range s.Fields {
		c := child{Field: &s.Fields[i], check: checks[prefix+s.Fields[i].Name]}
		c.unchecked = slices.ContainsFunc(needs.unchecked, func(path string) bool { return strings.HasPrefix(prefix+c.Name+".", path+".") })
		if c.Struct != nil {
			c.node = newNode(c.Struct, p, checks, needs, prefix+c.Name+".")
		} else {
			c.role = p.role(prefix, c.Name)
		}
		n.hasIDs = n.hasIDs || c.role == topicID || c.node != nil && c.node.hasIDs
		if c.node != nil || c.role > byHandler {
			n.children = append(n.children, c)
		}
		if !c.Tagged {
			n.untagged = append(n.untagged, c)
		}
	}
	slices.SortStableFunc(n.children, func(a, b child) int { return cmp.Compare(a.rank(), b.rank()) })
	return n
}

// role returns the role of the field at prefix+name, or zero.
func (p fieldRoles) role(prefix, name string) role {
	if name == "ErrorMessage" {
		return errorText
	}
	return p[prefix+name]
}

// rank orders the children of a node.
func (c child) rank() role {
	if c.node != nil {
		return errorText + 1
	}
	return c.role
}

// with returns p and, under each of the prefixes, the roles of more.
func (p fieldRoles) with(more fieldRoles, prefixes ...string) fieldRoles {
	for _, prefix := range prefixes {
		for path, role := range more {
			p[prefix+"."+path] = role
		}
	}
	return p
}

// nameOrID is a topic that older versions give by name and newer ones by id.
func nameOrID() fieldRoles { return fieldRoles{"Topic": topicName, "TopicID": topicID} }

// nameAndID is a topic that a reply gives both ways.
func nameAndID() fieldRoles { return fieldRoles{"Topic": topicName, "TopicID": besideName} }
