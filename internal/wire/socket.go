package wire

import (
	"cmp"
	"crypto/tls"
	"net"
	"sync/atomic"
)

// Socket is one side of a proxied connection. One goroutine may read it while another writes.
type Socket struct {
	conn      net.Conn
	account   *Account
	direct    *directSocket // nil unless conn is plain TCP on Linux
	transport *TLSTransport // nil unless conn is TLS over a TLSTransport
	buffers   net.Buffers
	writing   atomic.Bool
}

// SocketError is a failed read or write, and says on which socket.
type SocketError struct {
	Socket *Socket
	Err    error
}

func (e *SocketError) Error() string { return e.Err.Error() }
func (e *SocketError) Unwrap() error { return e.Err }

// NewSocket wraps conn, whose traffic counts as a's progress. Only plain TCP gets vectored writes and splice.
func NewSocket(conn net.Conn, a *Account) *Socket {
	s := &Socket{conn: conn, account: a}
	switch conn := conn.(type) {
	case *TLSTransport:
		return conn.tcp
	case *net.TCPConn:
		s.direct = newDirectSocket(conn, a)
	case *tls.Conn:
		s.transport, _ = conn.NetConn().(*TLSTransport)
	}
	return s
}

// Conn is what the socket wraps.
func (s *Socket) Conn() net.Conn { return s.conn }

// Writing reports whether a write is under way. Any goroutine may ask.
func (s *Socket) Writing() bool { return s.writing.Load() }

// Read returns bytes or an error, never both.
func (s *Socket) Read(b []byte) (int, error) {
	n, err := s.read(b)
	return n, s.wrapError(err)
}

func (s *Socket) read(b []byte) (n int, err error) {
	if s.direct != nil {
		n, err = s.direct.read(b)
	} else {
		n, err = s.conn.Read(b)
	}
	if n == 0 {
		return 0, err
	}
	s.countMoved(n)
	return n, nil // a permanent error is returned by the next read too
}

func (s *Socket) countMoved(n int) {
	if s.transport == nil { // a TLSTransport counts the bytes on its own socket
		s.account.moved.Add(int64(n))
	}
}

// Send writes all of b.
func (s *Socket) Send(b []byte) error { return s.writeSpans([][]byte{b}, false) }

func (s *Socket) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return &SocketError{s, err}
}

// writeSpans writes all the spans in order. It may change the slice, but not the bytes. More means that the frame
// continues in the next write.
func (s *Socket) writeSpans(spans [][]byte, more bool) error {
	s.writing.Store(true)
	defer s.writing.Store(false)
	return s.wrapError(s.write(spans, more))
}

func (s *Socket) write(spans [][]byte, more bool) error {
	if s.direct != nil {
		return s.direct.write(spans, more)
	}
	if tcp, ok := s.conn.(*net.TCPConn); ok {
		s.buffers = spans
		n, err := s.buffers.WriteTo(tcp)
		s.countMoved(int(n))
		return err
	}
	if s.transport == nil || len(spans) == 1 && len(spans[0]) <= len(writeQueue{}.scratch) {
		return s.writeCoalesced(spans)
	}
	s.transport.cork()
	writeErr := s.writeCoalesced(spans)
	flushErr := s.transport.uncork()
	return cmp.Or(writeErr, flushErr)
}

// writeCoalesced fills whole TLS records, where a write for each span would make a record and a packet of each.
func (s *Socket) writeCoalesced(spans [][]byte) error {
	queues := &s.account.budget.queues
	queue := queues.Get()
	defer queues.Put(queue)
	record := queue.scratch[:0]
	for i, span := range spans {
		for len(span) > 0 {
			var out []byte
			if len(record) == 0 && (len(span) >= cap(record) || i == len(spans)-1) {
				n := min(len(span), streamChunk)
				out, span = span[:n], span[n:]
			} else {
				n := min(len(span), cap(record)-len(record))
				record, span = append(record, span[:n]...), span[n:]
				if len(record) < cap(record) {
					continue
				}
				out, record = record, record[:0]
			}
			if err := s.writePlain(out); err != nil {
				return err
			}
		}
	}
	return s.writePlain(record)
}

func (s *Socket) writePlain(b []byte) error {
	if len(b) == 0 {
		return nil
	}
	n, err := s.conn.Write(b)
	s.countMoved(n)
	return err
}
