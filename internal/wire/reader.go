package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
)

const (
	// inlineSize is that of a reader's own buffer. Small frames never need another.
	inlineSize = 1 << 10
	// streamChunk is how much of a streamed frame is read at once where it is copied.
	streamChunk = 128 << 10
	// minSpliceSize is the fewest bytes that are worth the system calls of a splice.
	minSpliceSize = 32 << 10
)

// The ways in which a frame's length can be wrong.
var (
	ErrLooksLikeTLS   = errors.New("the peer speaks TLS, and this side does not")
	ErrLooksLikeProxy = errors.New("a PROXY protocol header came from an address that is not in proxy_protocol.trusted, or came twice")
	ErrTooLarge       = errors.New("the frame is too large")
)

// Reader reads frames from a socket, and takes memory only as their bytes arrive. It belongs to one goroutine.
type Reader struct {
	socket  *Socket
	replies bool
	// out refers to bytes that have been read, so it is flushed before they are overwritten, which is also the
	// last moment before the reader might wait.
	out *Writer

	buf     []byte // inline, or large.bytes
	r, w    int
	large   *buffer
	ahead   int // bytes known to be on their way, which a read may take without being asked for
	partial atomic.Bool
	inline  *inlineBuffer
}

type inlineBuffer [inlineSize]byte

// NewRequestReader reads a client's frames, which are passed on through out.
func NewRequestReader(s *Socket, out *Writer) *Reader {
	inline := s.account.budget.inlines.Get()
	return &Reader{socket: s, out: out, buf: inline[:], inline: inline}
}

// NewReplyReader reads a broker's frames, which are passed on through out.
func NewReplyReader(s *Socket, out *Writer) *Reader {
	r := NewRequestReader(s, out)
	r.replies = true
	return r
}

// Next waits for a frame and returns its size, with the length itself. It must declare minLength to maxLength bytes.
func (r *Reader) Next(minLength, maxLength int) (int, error) {
	r.ahead = 0
	b, err := r.Peek(lengthSize)
	if err != nil {
		return 0, err
	}
	return frameSize(b, minLength, maxLength)
}

// LooksLikeProxy reports whether the first four bytes are those of a PROXY protocol header, version 1 or 2.
func LooksLikeProxy(start []byte) bool {
	return bytes.HasPrefix(start, []byte("PROX")) || bytes.HasPrefix(start, []byte("\r\n\r\n"))
}

func frameSize(b []byte, minLength, maxLength int) (int, error) {
	length := int(int32(binary.BigEndian.Uint32(b)))
	switch {
	case (b[0] == 0x15 || b[0] == 0x16) && b[1] == 3 && b[2] <= 4: // a TLS alert or handshake record, or 352 MB
		return 0, ErrLooksLikeTLS
	case length > maxLength && LooksLikeProxy(b):
		return 0, ErrLooksLikeProxy
	case length > maxLength:
		return 0, fmt.Errorf("%w: it declares %d bytes, and the limit is %d", ErrTooLarge, length, maxLength)
	case length < minLength:
		return 0, fmt.Errorf("%w: it declares %d bytes", ErrMalformed, length)
	}
	return lengthSize + length, nil
}

// ReadFrame reads one frame of at most maxLength bytes into memory of its own, and nothing beyond it.
func ReadFrame(from io.Reader, maxLength int) ([]byte, error) {
	var length [lengthSize]byte
	if _, err := io.ReadFull(from, length[:]); err != nil {
		return nil, err
	}
	size, err := frameSize(length[:], 0, maxLength)
	if err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	copy(frame, length[:])
	_, err = io.ReadFull(from, frame[lengthSize:])
	return frame, err
}

// Peek returns the next n bytes without consuming them. They may be edited, and live until the next call of Next,
// Peek, ReadFull or Close.
func (r *Reader) Peek(n int) ([]byte, error) {
	for r.w-r.r < n {
		if err := r.fill(n); err != nil {
			return nil, err
		}
	}
	return r.buf[r.r : r.r+n], nil
}

// HasRoomForReply reports whether, at this moment, a Peek of n bytes would not wait for memory.
func (r *Reader) HasRoomForReply(n int) bool {
	return n <= inlineSize || r.socket.account.budget.hasRoom(bufferSize(n), Reply)
}

// bufferSize is that of the buffer for n bytes. A little more than a frame is read, so that the next one's length comes
// with it.
func bufferSize(n int) int { return max(n+lengthSize, 1<<smallestBufferBits) }

// Discard consumes n bytes that have been peeked.
func (r *Reader) Discard(n int) { r.r += n }

// ReadFull consumes len(b) bytes into b.
func (r *Reader) ReadFull(b []byte) error {
	n := copy(b, r.buf[r.r:r.w])
	r.r += n
	for n < len(b) {
		got, err := r.socket.Read(b[n:])
		if err != nil {
			return err
		}
		n += got
	}
	return nil
}

// Drained reports whether every byte that has been read has been consumed.
func (r *Reader) Drained() bool { return r.r == r.w }

// ReleaseBuffer flushes out and gives a drained reader's memory back.
func (r *Reader) ReleaseBuffer() error {
	err := r.out.Flush()
	r.moveTo(nil)
	return err
}

// Await waits for the first bytes on a reader that is new or has released its buffer. It needs less stack than Next,
// and on a direct socket it holds no buffer while it waits.
func (r *Reader) Await() (err error) {
	s := r.socket
	if s.direct == nil {
		r.w, err = s.Read(r.buf)
		return err
	}
	inline := r.inline
	r.inline, r.buf = nil, nil
	r.inline, r.w, err = s.direct.await(inline)
	r.buf = r.inline[:]
	s.countMoved(r.w)
	return s.wrapError(err)
}

// MidFrame reports whether the reader is waiting for the rest of a frame. Any goroutine may ask.
func (r *Reader) MidFrame() bool { return r.partial.Load() }

// Close gives the reader's memory back. What out still refers to is lost.
func (r *Reader) Close() {
	r.out.Reset()
	r.out.releasePipe(false)
	r.r, r.w = 0, 0
	r.moveTo(nil)
}

// fill reads from the socket once, after making room for n contiguous unread bytes.
func (r *Reader) fill(n int) error {
	if err := r.out.Flush(); err != nil {
		return err
	}
	limit, err := r.makeRoom(max(n, min(r.ahead, streamChunk)), n)
	if err != nil {
		return err
	}
	if r.w > 0 {
		r.partial.Store(true)
		defer r.partial.Store(false)
	}
	got, err := r.socket.Read(r.buf[r.w:limit])
	r.w += got
	return err
}

// makeRoom moves the unread bytes to the start of a buffer for want bytes, and returns how far it may be filled. Need
// is how many of them the caller is waiting for, which sets a request's priority.
func (r *Reader) makeRoom(want, need int) (limit int, err error) {
	have, account := r.w-r.r, r.socket.account
	priority := Reply
	if !r.replies {
		priority = RequestPriority(need)
	}
	size := bufferSize(want)
	// An ordinary frame is charged whole, since many that each held a part and waited for more would block the rest.
	// A large one is charged in steps that at most double what has arrived.
	step := size
	if priority == LargeRequest {
		step = min(size, max(2*have, 1<<smallestBufferBits))
	}
	reusable := r.large != nil && size <= len(r.buf) && (r.r == 0 || len(r.buf) < 4*size && !account.underPressure())
	switch {
	case want <= inlineSize || !reusable && !r.replies && have < inlineSize: // a client gets no buffer merely by declaring a length
		r.moveTo(nil)
		return inlineSize, nil
	case reusable:
		r.moveTo(r.large)
	default:
		if have <= inlineSize {
			r.moveTo(nil) // so as not to hold one buffer while waiting for another
		}
		b, err := account.getBuffer(size, step, priority)
		if err != nil {
			return 0, err
		}
		r.moveTo(b)
	}
	if r.large.resident < step && (priority != LargeRequest || r.large.resident < have+step/4) {
		if err := account.Charge(step-r.large.resident, priority); err != nil {
			return 0, err
		}
		r.large.resident = step
	}
	return min(size, r.large.resident), nil
}

// moveTo puts the unread bytes at the start of b, or of the inline buffer for nil.
func (r *Reader) moveTo(b *buffer) {
	to := r.inline[:]
	if b != nil {
		to = b.bytes
	}
	if b != r.large || r.r > 0 {
		r.r, r.w = 0, copy(to, r.buf[r.r:r.w])
	}
	if old := r.large; old != nil && old != b {
		r.socket.account.Release(old.resident)
		r.socket.account.budget.buffers.put(old)
	}
	r.buf, r.large = to, b
}

// forward passes the next n bytes to w, holding few at a time. Following is how many bytes of the frame come after
// them.
func (r *Reader) forward(w *Writer, n, following int) error {
	for {
		held := min(n, r.w-r.r)
		w.Queue(r.buf[r.r : r.r+held])
		r.r += held
		n -= held
		if n == 0 {
			return w.err
		}
		if n >= minSpliceSize {
			spliced, err := r.splice(w, n, following > 0)
			if spliced {
				r.ahead = 0
				return err
			}
		}
		r.ahead = n + following
		if err := r.fill(1); err != nil {
			return err
		}
		r.ahead -= r.w
	}
}
