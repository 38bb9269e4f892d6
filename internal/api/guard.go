package api

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/kmsgfields"
)

// This file holds the table to the kmsg that it is built with. An embedder's build may have a newer kmsg than the one
// that the rows were written for, and a name in a field that no row knows would pass unmapped.

// mismatch says why a version of the API cannot be mapped with this build's kmsg, or returns nil.
func (r *row) mismatch(version int16) error {
	if r.unknownPath != nil {
		return r.unknownPath
	}
	return r.layouts[version]().unreviewed
}

// checkPaths fails if a path leads to no field of the message that can hold text, at any version.
func (p fieldRoles) checkPaths(message kmsgfields.Message) error {
	root := reflect.TypeOf(message).Elem()
	for path := range p {
		t := root
		for name := range strings.SplitSeq(path, ".") {
			t = fieldType(t, name)
		}
		if t == nil || !holdsText(t) {
			return fmt.Errorf("%s has no field %s that holds text", root.Name(), path)
		}
	}
	return nil
}

// fieldType returns the element type of a structure's field, or nil if parent is no structure or has no such field.
func fieldType(parent reflect.Type, name string) reflect.Type {
	if parent == nil || parent.Kind() != reflect.Struct {
		return nil
	}
	field, found := parent.FieldByName(name)
	if !found {
		return nil
	}
	return elementType(field.Type)
}

// elementType looks through lists and pointers.
func elementType(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer || t.Kind() == reflect.Array {
		t = t.Elem()
	}
	return t
}

// holdsText reports whether an element type is that of a string, an id or bytes.
func holdsText(t reflect.Type) bool { return t.Kind() == reflect.String || t.Kind() == reflect.Uint8 }

// checkCovers fails if a field on the wire can hold a name and has no role.
func (p fieldRoles) checkCovers(message *kmsgfields.Struct) (err error) {
	eachText(message, "", func(prefix, name string) {
		if p.role(prefix, name) == 0 && !slices.Contains(harmlessAnywhere(), name) {
			err = errors.Join(err, fmt.Errorf("field %s%s has no role", prefix, name))
		}
	})
	return err
}

// eachText visits the fields of a layout that can hold a name, an id or a host.
func eachText(s *kmsgfields.Struct, prefix string, visit func(prefix, name string)) {
	for _, f := range s.Fields {
		if f.Struct != nil {
			eachText(f.Struct, prefix+f.Name+".", visit)
		} else if holdsText(elementType(f.Type)) {
			visit(prefix, f.Name)
		}
	}
}

// harmlessAnywhere are the fields that hold no topic, group, transactional id or broker address in any message.
func harmlessAnywhere() []string {
	return []string{
		// Chosen by a member, or by the coordinator from its client id, and only seen inside its group.
		"MemberID", "InstanceID", "ClientID", "ProcessID", "SubtopologyID", "Reason", "Metadata",
		// The address of a group's member as the broker sees it, which is the gateway's.
		"ClientHost",
		// Words of the protocol.
		"ProtocolType", "Protocol", "State", "GroupState", "AssignorName",
		// Facts about the cluster that clients need.
		"ClusterID", "Rack", "RackID", "ReplicaDirectoryID",
		// The client's own data.
		"Records", "RecordBatches",
	}
}
