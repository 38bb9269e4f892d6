package wire

import (
	"net"
	"sync/atomic"
)

// Socket is one side of a proxied connection. One goroutine may read it while another writes.
type Socket struct {
	conn    net.Conn
	holder  *Holder
	direct  *directSocket // nil unless conn is plain TCP on Linux
	buffers net.Buffers
	writing atomic.Bool
}

// SocketError is a failed read or write, and says whose.
type SocketError struct {
	Socket *Socket
	Err    error
}

func (e *SocketError) Error() string { return e.Err.Error() }
func (e *SocketError) Unwrap() error { return e.Err }

// NewSocket wraps conn, whose traffic counts as h's progress. Only a bare *net.TCPConn gets vectored writes and
// splice.
func NewSocket(conn net.Conn, h *Holder) *Socket {
	s := &Socket{conn: conn, holder: h}
	if tcp, ok := conn.(*net.TCPConn); ok {
		s.direct = newDirectSocket(tcp, h)
	}
	return s
}

// Conn is what the socket wraps.
func (s *Socket) Conn() net.Conn { return s.conn }

// Writing reports whether a write is under way. Any goroutine may ask.
func (s *Socket) Writing() bool { return s.writing.Load() }

// Read returns bytes or an error, never both.
func (s *Socket) Read(b []byte) (n int, err error) {
	if s.direct != nil {
		n, err = s.direct.read(b)
	} else {
		n, err = s.conn.Read(b)
	}
	if n > 0 {
		s.holder.moved.Add(int64(n))
		return n, nil // a lasting error comes again
	}
	return 0, s.blame(err)
}

// Send writes all of b.
func (s *Socket) Send(b []byte) error { return s.writeSpans([][]byte{b}, false) }

func (s *Socket) blame(err error) error {
	if err == nil {
		return nil
	}
	return &SocketError{s, err}
}

// writeSpans may change spans, but not their bytes.
func (s *Socket) writeSpans(spans [][]byte, more bool) error {
	s.writing.Store(true)
	defer s.writing.Store(false)
	if s.direct != nil {
		return s.blame(s.direct.write(spans, more))
	}
	if tcp, ok := s.conn.(*net.TCPConn); ok {
		s.buffers = spans
		n, err := s.buffers.WriteTo(tcp)
		s.holder.moved.Add(n)
		return s.blame(err)
	}
	return s.blame(s.writeCoalesced(spans))
}

// writeCoalesced fills whole TLS records, where a write for each span would make a record and a packet of each.
func (s *Socket) writeCoalesced(spans [][]byte) error {
	batches := &s.holder.budget.batches
	batch := batches.Get()
	defer batches.Put(batch)
	record := batch.scratch[:0]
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
	s.holder.moved.Add(int64(n))
	return err
}
