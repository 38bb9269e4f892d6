package wire_test

import (
	"encoding/binary"
	"io"
	"net"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/wire"
)

// fataler is a test, a benchmark or a property.
type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

// memoryConn is a connection that reads from one slice, at most step bytes at a time, and writes to another.
type memoryConn struct {
	net.Conn
	in, out []byte
	step    int
	writes  int
}

func (m *memoryConn) Read(b []byte) (int, error) {
	if len(m.in) == 0 {
		return 0, io.EOF
	}
	if m.step > 0 {
		b = b[:min(len(b), m.step)]
	}
	n := copy(b, m.in)
	m.in = m.in[n:]
	return n, nil
}

func (m *memoryConn) Write(b []byte) (int, error) {
	m.out = append(m.out, b...)
	m.writes++
	return len(b), nil
}

// link is one direction of a proxied connection.
type link struct {
	budget *wire.Budget
	in     *wire.Reader
	out    *wire.Writer
}

func newLink(from, to net.Conn, newReader func(*wire.Socket, *wire.Writer) *wire.Reader) *link {
	budget := wire.NewBudget(256<<20, 100<<20)
	account := budget.NewAccount(func() {})
	out := wire.NewWriter(wire.NewSocket(to, account))
	return &link{budget, newReader(wire.NewSocket(from, account), out), out}
}

func (l *link) close(t fataler) {
	t.Helper()
	l.in.Close()
	l.budget.Close()
	if held := l.budget.InUse(); held != 0 {
		t.Fatalf("%d bytes are still charged", held)
	}
}

func tcpPair(t testing.TB) (near, far net.Conn) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if near, err = new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	if far, err = listener.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return near, far
}

func requestFrame(request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("client")).AppendRequest(nil, request, 7)
}

func replyFrame(reply kmsg.Response, correlationID int32) []byte {
	frame := binary.BigEndian.AppendUint32(make([]byte, 4), uint32(correlationID))
	if reply.IsFlexible() {
		frame = append(frame, 0)
	}
	frame = reply.AppendTo(frame)
	wire.SetLength(frame)
	return frame
}

func header(t fataler, frame []byte) *wire.Header {
	t.Helper()
	h, err := wire.ParseHeader(frame)
	if err != nil {
		t.Fatalf("header: %v", err)
	}
	return &h
}

// emitted is what a walk's Emit writes.
func emitted(t fataler, w *wire.Walk, edits []wire.Edit) []byte {
	t.Helper()
	conn := new(memoryConn)
	l := newLink(conn, conn, wire.NewRequestReader)
	defer l.close(t)
	size := w.Emit(l.out, edits)
	if err := l.out.Flush(); err != nil || size != len(conn.out) {
		t.Fatalf("Emit says %d bytes and wrote %d: %v", size, len(conn.out), err)
	}
	return conn.out
}
