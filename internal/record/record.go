// Package record reads the records inside a v2 batch in place. It is
// separate from package batch so that rules can look at a record without
// depending on batch formats and codecs.
package record

import "errors"

// ErrMalformed reports a record whose lengths do not add up.
var ErrMalformed = errors.New("its lengths do not add up")

// Record points into the bytes that it was read from and lives as long as
// they do. A nil Key or Value is Kafka's null, which differs from empty.
type Record struct {
	Key, Value []byte
	Headers    Headers
	// RuleWork is roughly the nanoseconds that expressions have spent on the record. They add to it; its reader resets it.
	RuleWork int
	// Registry is that of the record's topic. Without one, every schema id counts as registered.
	Registry Registry
}

// Read fills r from the record at the start of b and returns what follows it.
// Like a broker, it demands that the fields fill the declared size exactly.
func (r *Record) Read(b []byte) (rest []byte, err error) {
	size, at := varint(b, 0)
	if at < 0 || size < 1 || size > len(b)-at {
		return nil, ErrMalformed
	}
	body, rest := b[at:at+size], b[at+size:]

	at = skipVarlong(body, 1) // attributes, timestamp delta
	_, at = varint(body, at)  // offset delta
	r.Key, at = nullableBytes(body, at)
	r.Value, at = nullableBytes(body, at)
	headers, at := varint(body, at)
	if at < 0 || headers < 0 {
		return nil, ErrMalformed
	}
	r.Headers = body[at:]
	for range headers {
		var name []byte
		name, at = nullableBytes(body, at)
		_, at = nullableBytes(body, at)
		if at < 0 || name == nil {
			return nil, ErrMalformed
		}
	}
	if at != len(body) {
		return nil, ErrMalformed
	}
	return rest, nil
}

// Headers is the encoded headers of a record that Read has accepted.
type Headers []byte

// All yields each header in order. A name may repeat, and a value may be null.
func (h Headers) All(yield func(name, value []byte) bool) {
	for at := 0; at < len(h); {
		var name, value []byte
		name, at = nullableBytes(h, at)
		value, at = nullableBytes(h, at)
		if at < 0 || !yield(name, value) {
			return
		}
	}
}

// Has reports whether a header of this name is present, whatever its value.
func (h Headers) Has(name string) bool {
	for have := range h.All {
		if string(have) == name {
			return true
		}
	}
	return false
}

// The readers below take a position and return the next one. Failure is -1,
// which they pass along, so that a run of fields needs one check.

func nullableBytes(b []byte, at int) ([]byte, int) {
	size, at := varint(b, at)
	switch {
	case at < 0 || size > len(b)-at:
		return nil, -1
	case size < 0:
		return nil, at
	}
	return b[at : at+size], at + size
}

// varint reads a zigzag-encoded 32-bit integer.
func varint(b []byte, at int) (value, next int) {
	var u uint32
	for shift := uint(0); uint(at) < uint(len(b)); shift += 7 {
		c := b[at]
		at++
		if shift == 28 && c > 0x0f {
			break
		}
		u |= uint32(c&0x7f) << (shift & 31)
		if c < 0x80 {
			return int(int32(u>>1) ^ -int32(u&1)), at
		}
	}
	return 0, -1
}

func skipVarlong(b []byte, at int) int {
	const longest = 10
	for end := min(len(b), at+longest); at < end; at++ {
		if b[at] < 0x80 {
			return at + 1
		}
	}
	return -1
}
