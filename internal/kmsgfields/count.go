package kmsgfields

import (
	"reflect"

	"github.com/topicwarden/topicwarden/internal/wire"
)

// Count checks, without allocating, that body holds a whole message, and counts its array entries and tagged
// fields. Call it before kmsg decodes: kmsg allocates some hundred bytes for each entry that an array declares.
//
// Bytes after the message are allowed: librdkafka sends some, and brokers ignore them.
func (s *Struct) Count(body []byte, flexible bool) (items int, err error) {
	c := wire.NewCursor(body, flexible)
	s.skip(&c)
	return c.Items(), c.Err()
}

func (s *Struct) skip(c *wire.Cursor) {
	nested := false
	for i := range s.Fields {
		if f := &s.Fields[i]; !f.Tagged {
			skip(c, f.Type, f.Struct)
		} else if f.Struct != nil || f.Type.Kind() == reflect.Slice {
			nested = true
		}
	}
	start := c.Offset()
	c.SkipTags(0)
	if nested { // kmsg decodes the lists and tags inside a tagged field too, and any byte might be one of theirs
		c.AddItems(c.Offset() - start)
	}
}

func skip(c *wire.Cursor, t reflect.Type, s *Struct) {
	switch t.Kind() {
	case reflect.Struct:
		s.skip(c)
	case reflect.String:
		c.NullableText()
	case reflect.Pointer:
		if s == nil {
			c.NullableText()
		} else if marker := c.Take(1); len(marker) == 1 && int8(marker[0]) != -1 {
			s.skip(c)
		}
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			c.Bytes()
			return
		}
		for n := c.Count(); n > 0 && c.Err() == nil; n-- {
			skip(c, t.Elem(), s)
		}
	default:
		c.Take(int(t.Size()))
	}
}
