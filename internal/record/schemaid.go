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
	High, Low uint64 // a GUID's halves, or a number in Low. Unlike an array, they are passed in registers.
	IsGUID    bool
	Part      Part
}

// Number is the id of one that is no GUID.
func (id SchemaID) Number() int32 { return int32(id.Low) }

func (id SchemaID) String() string {
	if id.IsGUID {
		hex := fmt.Sprintf("%016x%016x", id.High, id.Low)
		return hex[:8] + "-" + hex[8:12] + "-" + hex[12:16] + "-" + hex[16:20] + "-" + hex[20:]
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
	b := r.Get(part)
	if len(r.Headers) > 0 {
		header := [...]string{"__key_schema_id", "__value_schema_id"}[part]
		for name, value := range r.Headers.All {
			if string(name) == header {
				b, inHeader = value, true
			}
		}
	}
	id.Part = part
	switch {
	case len(b) > 4 && b[0] == 0:
		id.Low = uint64(binary.BigEndian.Uint32(b[1:]))
	case len(b) > 16 && b[0] == 1:
		id.High, id.Low, id.IsGUID = binary.BigEndian.Uint64(b[1:]), binary.BigEndian.Uint64(b[9:]), true
	default:
		return id, inHeader, false
	}
	return id, inHeader, true
}
