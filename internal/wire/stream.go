package wire

// stream passes one frame from a Reader to a Writer field by field. After the first error it does nothing.
type stream struct {
	r        *Reader
	w        *Writer
	left     int // bytes of the frame not yet passed or dropped
	flexible bool
	err      error
}

func (s *stream) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// require fails the stream unless n bytes of the frame are left.
func (s *stream) require(n int) {
	if n < 0 || n > s.left {
		s.fail(ErrMalformed)
	}
}

// peek returns the next n bytes, which may be edited until they are passed, or nil.
func (s *stream) peek(n int) []byte {
	s.require(n)
	if s.err != nil {
		return nil
	}
	b, err := s.r.Peek(n)
	s.fail(err)
	return b
}

func (s *stream) pass(n int) {
	s.require(n)
	if s.err == nil {
		s.left -= n
		s.fail(s.r.forward(s.w, n, s.left))
	}
}

// drop discards n bytes that have been peeked.
func (s *stream) drop(n int) {
	s.left -= n
	s.r.Discard(n)
}

func (s *stream) peekUvarint() (value, width int) {
	for width = 1; ; width++ {
		b := s.peek(width)
		if b == nil {
			return 0, 0
		}
		if b[width-1] < 0x80 || width == 5 {
			c := Cursor{b: b}
			value = c.uvarint()
			s.fail(c.err)
			return value, width
		}
	}
}

// peekLength returns the next length and the width of its encoding: a varint in a flexible version, otherwise fixed
// bytes. A length of -1 is null.
func (s *stream) peekLength(fixed int) (length, width int) {
	if s.flexible {
		length, width = s.peekUvarint()
		return length - 1, width
	}
	c := Cursor{b: s.peek(fixed)}
	if fixed == 2 {
		return int(c.Int16()), fixed
	}
	return int(c.Int32()), fixed
}

// passLength passes the length of an array or of bytes, and returns it. Null counts as empty.
func (s *stream) passLength() int {
	length, width := s.peekLength(4)
	s.pass(width)
	return max(length, 0)
}

// passTags passes tagged fields. Tag i is known if i < len(known), and is then a structure with known[i] bytes of
// numbers. Unknown fields cannot be left out, as the frame's length has already been sent. They get a tag that Kafka
// does not use, so that clients skip them, and their bytes are zeroed.
func (s *stream) passTags(known ...int) {
	if !s.flexible {
		return
	}
	const firstUnused, lastUnused = 100, 127
	count, width := s.peekUvarint()
	s.pass(width)
	for unused := firstUnused; count > 0 && s.err == nil; count-- {
		tag, width := s.peekUvarint()
		blank := tag >= len(known) || unused > firstUnused // tags must ascend
		if blank && s.err == nil {
			putPaddedUvarint(s.peek(width), min(unused, lastUnused))
			unused++
		}
		s.pass(width)
		size, width := s.peekUvarint()
		s.pass(width)
		for blank && size > 0 && s.err == nil {
			n := min(size, inlineSize)
			clear(s.peek(n))
			s.pass(n)
			size -= n
		}
		if end := s.left - size; !blank && s.err == nil {
			s.pass(known[tag])
			s.passTags()
			if s.left != end {
				s.fail(ErrMalformed)
			}
		}
	}
}
