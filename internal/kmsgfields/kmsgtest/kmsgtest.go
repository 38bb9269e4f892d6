// Package kmsgtest draws random kmsg messages for property tests.
package kmsgtest

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/topicwarden/topicwarden/internal/kmsgfields"
)

// Options say what a message may hold.
type Options struct {
	// Tagged fills the tagged fields that kmsg knows, and UnknownTags adds some that it does not.
	Tagged, UnknownTags bool
	// MaxBytes is the longest byte string.
	MaxBytes int
}

// Fill gives random values to every field of m that is on the wire at its version.
func Fill(t *rapid.T, m kmsgfields.Message, o Options) {
	o.fill(t, reflect.ValueOf(m).Elem(), kmsgfields.Of(m), m.IsFlexible())
}

func (o Options) fill(t *rapid.T, v reflect.Value, s *kmsgfields.Struct, flexible bool) {
	for _, f := range s.Fields {
		if !f.Tagged || o.Tagged && rapid.Bool().Draw(t, "tagged") {
			o.value(t, v.Field(f.Index), f, flexible)
		}
	}
	if flexible && o.UnknownTags && rapid.IntRange(0, 5).Draw(t, "unknown tag") == 0 {
		tags := v.Field(s.Tags).Addr().Interface().(*kmsg.Tags)
		tags.Set(rapid.Uint32Range(20, 300).Draw(t, "tag"), rapid.SliceOfN(rapid.Byte(), 0, 200).Draw(t, "tag's bytes"))
	}
}

func (o Options) value(t *rapid.T, v reflect.Value, f kmsgfields.Field, flexible bool) {
	switch {
	case v.CanInt():
		v.SetInt(rapid.Int64().Draw(t, f.Name) >> (64 - v.Type().Bits()))
	case v.CanUint():
		v.SetUint(uint64(rapid.Byte().Draw(t, f.Name)))
	case v.Kind() == reflect.Bool:
		v.SetBool(rapid.Bool().Draw(t, f.Name))
	case v.Kind() == reflect.String: // on both sides of the length at which a varint grows
		v.SetString(rapid.StringMatching(`[a-z]{1,8}|[a-z]{118,132}`).Draw(t, f.Name))
	case v.Kind() == reflect.Array:
		reflect.Copy(v, reflect.ValueOf(rapid.SliceOfN(rapid.Byte(), 16, 16).Draw(t, f.Name)))
	case v.Kind() == reflect.Struct:
		o.fill(t, v, f.Struct, flexible)
	case v.Kind() == reflect.Pointer && rapid.Bool().Draw(t, f.Name+" is set"):
		v.Set(kmsgfields.New(v.Type().Elem()).Addr())
		o.value(t, v.Elem(), f, flexible)
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		b := make([]byte, rapid.IntRange(0, max(o.MaxBytes, 8)).Draw(t, f.Name))
		for i := range b {
			b[i] = byte(i*7 + i>>8 + len(b))
		}
		v.SetBytes(b)
	case v.Kind() == reflect.Slice:
		for range rapid.IntRange(0, 3).Draw(t, f.Name) {
			item := kmsgfields.New(v.Type().Elem())
			o.value(t, item, f, flexible)
			v.Set(reflect.Append(v, item))
		}
	}
}
