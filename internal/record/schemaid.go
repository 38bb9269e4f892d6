package record

import (
	"encoding/binary"
	"fmt"
)

// Part is a record's key or its value.
type Part uint8

// The parts.
const (
	Key Part = iota
	Value
)

func (p Part) String() string { return [...]string{"key", "value"}[p] }

// SchemaID names the schema of one part of a record, as Confluent's serializers do.
type SchemaID struct {
	Bytes  [16]byte // a GUID, or a number in the first four
	IsGUID bool
	Part   Part
}

// Number is the id of one that is no GUID.
func (id SchemaID) Number() int32 { return int32(binary.BigEndian.Uint32(id.Bytes[:])) }

func (id SchemaID) String() string {
	if b := id.Bytes; id.IsGUID {
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	}
	return fmt.Sprint(id.Number())
}

// Registry says which schemas are registered for the topic that is being written.
type Registry interface {
	Registered(SchemaID) bool
}

// Get returns one part.
func (r *Record) Get(part Part) []byte {
	if part == Key {
		return r.Key
	}
	return r.Value
}

// SchemaID reads the id from where a deserializer would: the last header for it, or else the part's first bytes. It is
// byte 0 and a number, or byte 1 and a GUID.
func (r *Record) SchemaID(part Part) (id SchemaID, inHeader, ok bool) {
	b, header := r.Get(part), [...]string{"__key_schema_id", "__value_schema_id"}[part]
	if len(r.Headers) > 0 {
		for name, value := range r.Headers.All {
			if string(name) == header {
				b, inHeader = value, true
			}
		}
	}
	id.Part = part
	switch {
	case len(b) > 4 && b[0] == 0:
		copy(id.Bytes[:4], b[1:])
	case len(b) > 16 && b[0] == 1:
		id.Bytes, id.IsGUID = [16]byte(b[1:]), true
	default:
		return id, inHeader, false
	}
	return id, inHeader, true
}
