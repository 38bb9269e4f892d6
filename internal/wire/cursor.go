package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"
)

// MaxItems is the most array entries and tagged fields that one request may hold.
const MaxItems = 250_000

// The ways in which a frame can fail to parse.
var (
	ErrMalformed    = errors.New("the frame is cut short or holds an impossible length")
	ErrTooManyItems = fmt.Errorf("the request holds more than %d items", MaxItems)
)

// Text is a string inside a frame. It lives as long as the frame does.
type Text struct {
	// Value shares the frame's memory: clone it to keep it.
	Value string
	Null  bool

	start, end int // with the length prefix
}

// Cursor reads Kafka's primitive types from a frame. After the first error every read gives zero.
type Cursor struct {
	b        []byte
	at       int
	items    int
	flexible bool
	err      error
}

// NewCursor reads b from its start. Flexible is KIP-482's encoding: compact lengths and tagged fields.
func NewCursor(b []byte, flexible bool) Cursor { return Cursor{b: b, flexible: flexible} }

// Err is the first error.
func (c *Cursor) Err() error { return c.err }

// Offset is how many bytes have been read.
func (c *Cursor) Offset() int { return c.at }

// Items is how many array entries and tagged fields the frame has declared so far.
func (c *Cursor) Items() int { return c.items }

func (c *Cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.at = len(c.b)
}

// Take returns the next n bytes, or nil.
func (c *Cursor) Take(n int) []byte {
	if n < 0 || n > len(c.b)-c.at {
		c.fail(ErrMalformed)
		return nil
	}
	c.at += n
	return c.b[c.at-n : c.at : c.at]
}

// Int16 reads a big-endian int16.
func (c *Cursor) Int16() int16 {
	if b := c.Take(2); len(b) == 2 {
		return int16(binary.BigEndian.Uint16(b))
	}
	return 0
}

// Int32 reads a big-endian int32.
func (c *Cursor) Int32() int32 {
	if b := c.Take(4); len(b) == 4 {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

func (c *Cursor) id() (id [16]byte) {
	copy(id[:], c.Take(16))
	return id
}

// uvarint refuses values above 31 bits, which Java and Go would read differently.
func (c *Cursor) uvarint() int {
	v, n := binary.Uvarint(c.b[c.at:])
	if n <= 0 || n > 5 || v >= 1<<31 {
		c.fail(ErrMalformed)
		return 0
	}
	c.at += n
	return int(v)
}

// length reads the length of bytes or of an array; -1 is null.
func (c *Cursor) length() int {
	if c.flexible {
		return c.uvarint() - 1
	}
	return int(c.Int32())
}

// NullableText reads a string that may be null.
func (c *Cursor) NullableText() Text {
	t := Text{start: c.at}
	var n int
	if c.flexible {
		n = c.uvarint() - 1
	} else {
		n = int(c.Int16())
	}
	t.Null = n == -1
	if !t.Null {
		t.Value = unsafeString(c.Take(n))
	}
	t.end = c.at
	return t
}

// Text reads a string that may not be null.
func (c *Cursor) Text() Text {
	t := c.NullableText()
	if t.Null {
		c.fail(ErrMalformed)
	}
	return t
}

// Bytes reads a byte string; null is nil.
func (c *Cursor) Bytes() []byte {
	if n := c.length(); n != -1 {
		return c.Take(n)
	}
	return nil
}

// Count reads an array's length, which the bytes left and MaxItems bound. Null counts as empty.
func (c *Cursor) Count() int {
	if n := c.length(); n != -1 {
		return c.addEntries(n)
	}
	return 0
}

// addEntries counts n declared entries toward MaxItems and returns n, or 0 if they cannot fit in the bytes left.
func (c *Cursor) addEntries(n int) int {
	if n < 0 || n > len(c.b)-c.at {
		c.fail(ErrMalformed)
		return 0
	}
	c.AddItems(n)
	if c.err != nil {
		return 0
	}
	return n
}

// AddItems counts n more toward MaxItems.
func (c *Cursor) AddItems(n int) {
	c.items += n
	if c.items > MaxItems {
		c.fail(ErrTooManyItems)
	}
}

// SkipTags skips a structure's tagged fields, and reports whether any is unknown. Tags 0 to known-1 are known.
func (c *Cursor) SkipTags(known int) (unknown bool) {
	if !c.flexible {
		return false
	}
	for range c.addEntries(c.uvarint()) {
		tag := c.uvarint()
		if tag >= known {
			unknown = true
		}
		c.Take(c.uvarint())
	}
	return unknown
}

// unsafeString is b as a string, without a copy.
func unsafeString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
