// Package kmsgfields knows which fields of a kmsg message are on the wire at which version. kmsg does not say, so each
// layout is learnt from kmsg's own encoder: a field is there if changing it changes the bytes.
package kmsgfields

import (
	"bytes"
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Message is a kmsg request or response.
type Message interface {
	SetVersion(int16)
	GetVersion() int16
	IsFlexible() bool
	AppendTo([]byte) []byte
}

// Struct is the layout of one structure at one version.
type Struct struct {
	Fields []Field // those on the wire, in order
	// Tags is the index of the structure's UnknownTags, or -1.
	Tags int
}

// Field is one field of a Struct.
type Field struct {
	Name   string
	Index  int
	Type   reflect.Type
	Tagged bool
	// Struct is the layout of the structure that the field is, points to or lists; nil for any other field.
	Struct *Struct
}

// Field returns the field of that name if it is on the wire, or nil.
func (s *Struct) Field(name string) *Field {
	for i := range s.Fields {
		if s.Fields[i].Name == name {
			return &s.Fields[i]
		}
	}
	return nil
}

// Of returns the layout of messages of m's type and version. It takes some dozens of encodings, so keep the result.
func Of(m Message) *Struct {
	root := New(reflect.TypeOf(m).Elem())
	probe := prober{root.Addr().Interface().(Message)}
	probe.message.SetVersion(m.GetVersion())
	return probe.layout(root, 1) // field 0 is Version
}

// New returns an addressable value of a kmsg type with Kafka's defaults, which are often -1.
func New(t reflect.Type) reflect.Value {
	v := reflect.New(t)
	if d, ok := v.Interface().(interface{ Default() }); ok {
		d.Default()
	}
	return v.Elem()
}

type prober struct{ message Message }

// layout probes the structure v, which is part of the message, starting at the field with index first.
func (p prober) layout(v reflect.Value, first int) *Struct {
	s := &Struct{Tags: -1}
	before := p.message.AppendTo(nil)
	tagCountAt := -1
	if f, ok := v.Type().FieldByName("UnknownTags"); ok {
		s.Tags = f.Index[0]
		tags := v.Field(s.Tags).Addr().Interface().(*kmsg.Tags)
		tags.Set(1<<20, nil)
		tagCountAt = firstDifference(before, p.message.AppendTo(nil))
		*tags = kmsg.Tags{}
	}
	for i := first; i < v.NumField(); i++ {
		if i == s.Tags {
			continue
		}
		value := v.Field(i)
		saved := reflect.New(value.Type()).Elem()
		saved.Set(value)
		mutate(value)
		if at := firstDifference(before, p.message.AppendTo(nil)); at >= 0 {
			f := Field{Name: v.Type().Field(i).Name, Index: i, Type: value.Type(), Tagged: at == tagCountAt}
			if value.Kind() == reflect.Struct {
				value.Set(saved)
			}
			if inner := innerStruct(value); inner.IsValid() {
				f.Struct = p.layout(inner, 0)
			}
			s.Fields = append(s.Fields, f)
		}
		value.Set(saved)
	}
	return s
}

func innerStruct(v reflect.Value) reflect.Value {
	switch v.Kind() {
	case reflect.Slice:
		v = v.Index(0)
	case reflect.Pointer:
		v = v.Elem()
	default:
	}
	if v.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	return v
}

// mutate gives v another value. Lists get one entry, and pointers a target.
func mutate(v reflect.Value) {
	switch {
	case v.CanInt():
		v.SetInt(v.Int() ^ 1)
	case v.CanUint():
		v.SetUint(v.Uint() ^ 1)
	case v.CanFloat():
		v.SetFloat(1)
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.Kind() == reflect.String:
		v.SetString(v.String() + "x")
	case v.Kind() == reflect.Array:
		mutate(v.Index(0))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.Append(reflect.Zero(v.Type()), New(v.Type().Elem())))
	case v.Kind() == reflect.Pointer:
		v.Set(New(v.Type().Elem()).Addr())
		if v.Elem().Kind() == reflect.String {
			mutate(v.Elem())
		}
	case v.Type() != reflect.TypeFor[kmsg.Tags]():
		for i := range v.NumField() {
			mutate(v.Field(i))
		}
	}
}

// firstDifference is the offset of the first byte in which a and b differ, or -1.
func firstDifference(a, b []byte) int {
	if bytes.Equal(a, b) {
		return -1
	}
	at := 0
	for at < len(a) && at < len(b) && a[at] == b[at] {
		at++
	}
	return at
}
