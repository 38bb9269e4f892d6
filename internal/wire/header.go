package wire

import "encoding/binary"

// A frame, throughout this package, includes its four bytes of length.
const (
	lengthSize           = 4
	requestCorrelationAt = 8
	replyCorrelationAt   = 4

	// MinRequest and MinReply are the lengths of a bare header.
	MinRequest = 10
	MinReply   = 4
)

// Header is a request's header, up to its tagged fields.
type Header struct {
	Key, Version  int16
	CorrelationID int32
	ClientID      Text
}

// ParseHeader reads the part of the header that every version of every API shares.
func ParseHeader(frame []byte) (Header, error) {
	c := Cursor{b: frame}
	c.Take(lengthSize)
	h := Header{Key: c.Int16(), Version: c.Int16(), CorrelationID: c.Int32(), ClientID: c.NullableText()}
	return h, c.err
}

// Body returns what follows the header and its tagged fields.
func (h *Header) Body(frame []byte, flexible bool) ([]byte, error) {
	c := h.cursor(frame, flexible)
	c.SkipTags(0)
	return frame[c.at:], c.err
}

func (h *Header) cursor(frame []byte, flexible bool) Cursor {
	return Cursor{b: frame, at: h.ClientID.end, flexible: flexible}
}

// ReplyBody returns what follows a reply's header.
func ReplyBody(frame []byte, flexible bool) ([]byte, error) {
	c := Cursor{b: frame, flexible: flexible}
	c.Take(lengthSize + MinReply)
	c.SkipTags(0)
	return frame[c.at:], c.err
}

// ReplyCorrelation is the correlation id in the first eight bytes of a reply.
func ReplyCorrelation(frame []byte) int32 {
	return int32(binary.BigEndian.Uint32(frame[replyCorrelationAt:]))
}

// SetRequestCorrelation renumbers a request in place.
func SetRequestCorrelation(frame []byte, id int32) { putInt32(frame[requestCorrelationAt:], id) }

// SetReplyCorrelation renumbers a reply in place.
func SetReplyCorrelation(frame []byte, id int32) { putInt32(frame[replyCorrelationAt:], id) }

// SetLength fills in the length of a frame that was built with four bytes left free at its start.
func SetLength(frame []byte) { putInt32(frame, int32(len(frame)-lengthSize)) }

func putInt32(b []byte, v int32) { binary.BigEndian.PutUint32(b, uint32(v)) }

// raiseInt32 sets the int32 at the start of b to v if that is more.
func raiseInt32(b []byte, v int32) { putInt32(b, max(v, int32(binary.BigEndian.Uint32(b)))) }
