package wire

import (
	"encoding/binary"
	"errors"
)

// ErrForeignTopic is a Fetch reply that names a topic which the client may not see. Part of the reply has gone
// out by then, so the connection cannot go on.
var ErrForeignTopic = errors.New("the Fetch reply holds a topic of another namespace")

// FetchNames is what streaming a Fetch reply needs to know of the namespace.
type FetchNames interface {
	// Logical maps a topic name back.
	Logical(physical string) (string, bool)
	// Foreign reports a topic id that is known to be another namespace's.
	Foreign(id [16]byte) bool
	// Records is told the size of each partition's records. They are of the topic that was asked about last.
	Records(bytes int)
	// SessionOpened is called with the reply's fetch session id before the client can learn it.
	SessionOpened(session int32)
}

// FetchReply says how to pass one Fetch reply on.
type FetchReply struct {
	Version        int16
	CorrelationID  int32 // the client's
	ThrottleMillis int32 // the least that the client is told
	// Affix is how many bytes shorter each topic's name gets. The length goes out first, so it must be exact.
	Affix int
	Names FetchNames
}

// Stream passes on the reply that is next in r, whose frame has size bytes, and returns its new size. The memory
// that it takes does not grow with the size.
func (f *FetchReply) Stream(r *Reader, w *Writer, size int) (int, error) {
	s := stream{r: r, w: w, left: size, flexible: f.Version >= fetchFlexible}
	if size <= minSpliceSize {
		s.peek(size) // so that it leaves in one write
	}
	topics, size := f.passHead(&s, size)
	for ; topics > 0 && s.err == nil; topics-- {
		f.passTopicRef(&s)
		for n := s.passLength(); n > 0 && s.err == nil; n-- {
			f.passPartition(&s)
		}
		s.passTags()
	}
	s.passTags() // 0 holds broker addresses (KIP-951); clients then ask Metadata for the new leader
	if s.err == nil && s.left != 0 {
		return 0, ErrMalformed
	}
	return size, s.err
}

// DropFetchReply consumes the reply that is next in r, whose frame has size bytes, and returns its fetch session's id.
func DropFetchReply(r *Reader, version int16, size int) (session int32, err error) {
	for left := size; left > 0; {
		chunk, err := r.Peek(min(left, streamChunk))
		if err != nil {
			return 0, err
		}
		if left == size && version >= fetchSessions {
			c := Cursor{b: chunk, flexible: version >= fetchFlexible}
			c.Take(lengthSize + MinReply)
			c.SkipTags(0)
			c.Take(4 + 2) // throttle time and error code
			session = c.Int32()
		}
		r.Discard(len(chunk))
		left -= len(chunk)
	}
	return session, nil
}

// passHead passes everything before the first topic, with the client's correlation id and the frame's new length.
func (f *FetchReply) passHead(s *stream, size int) (topics, newSize int) {
	const longest = lengthSize + MinReply + 1 + 4 + 2 + 4 + binary.MaxVarintLen32
	c := Cursor{b: s.peek(min(size, longest)), flexible: s.flexible}
	c.Take(lengthSize + MinReply)
	tagged := c.SkipTags(0)
	throttle := c.Take(4)
	var session int32
	if f.Version >= fetchSessions {
		c.Take(2)
		session = c.Int32()
	}
	topics = max(c.length(), 0)
	if f.Version < fetchByID {
		size -= topics * f.Affix
	}
	if c.err != nil || tagged || size < c.at {
		s.fail(ErrMalformed)
		return 0, 0
	}
	f.Names.SessionOpened(session)
	putInt32(c.b, int32(size-lengthSize))
	SetReplyCorrelation(c.b, f.CorrelationID)
	raiseInt32(throttle, f.ThrottleMillis)
	s.pass(c.at)
	return topics, size
}

// passTopicRef passes a topic's id, or its name mapped to the logical one. It fails on another namespace's topic.
func (f *FetchReply) passTopicRef(s *stream) {
	if f.Version >= fetchByID {
		if id := s.peek(16); id != nil && f.Names.Foreign([16]byte(id)) {
			s.fail(ErrForeignTopic)
		}
		s.pass(16)
		return
	}
	length, width := s.peekLength(2)
	if length < 0 || length > 1<<15 {
		s.fail(ErrMalformed)
	}
	b := s.peek(width + length)
	if b == nil {
		return
	}
	logical, ok := f.Names.Logical(unsafeString(b[width:]))
	if !ok || len(logical) != length-f.Affix {
		s.fail(ErrForeignTopic)
		return
	}
	s.w.queueString(logical, s.flexible, width) // the same width, or the length that went out would be wrong
	s.drop(len(b))
}

func (f *FetchReply) passPartition(s *stream) {
	size := 4 + 2 + 8 + 8 // index, error code, high watermark, last stable offset
	if f.Version >= fetchLogStart {
		size += 8
	}
	s.pass(size)
	for aborted := s.passLength(); aborted > 0 && s.err == nil; aborted-- {
		s.pass(8 + 8)
		s.passTags()
	}
	if f.Version >= fetchRack {
		s.pass(4) // preferred replica
	}
	records := s.passLength()
	f.Names.Records(records)
	s.pass(records)
	s.passTags(4+8, 4+4, 8+4) // diverging epoch, current leader and snapshot
}
