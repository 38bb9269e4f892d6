package rig

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// RawClientID is a raw client's id until it is changed. It tells its requests from the gateway's own.
const RawClientID = "raw"

// Raw is a client that sends any request at the version that it has, pipelines, and never retries. It shares no
// code with the gateway. One goroutine may use it.
type Raw struct {
	net.Conn
	ClientID *string
	// Correlation is the id of the next request.
	Correlation int32
	// Received is every byte so far.
	Received []byte

	t       testing.TB
	pending []pending
}

type pending struct {
	correlation int32
	reply       kmsg.Response
}

// Dial connects a raw client.
func Dial(t testing.TB, address string) *Raw {
	t.Helper()
	return loopback.Dial(t, address)
}

// Dial connects a raw client over this network.
func (n *Network) Dial(t testing.TB, address string) *Raw {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Timeout)
	defer cancel()
	conn, err := n.dial(ctx, "tcp", address)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return &Raw{Conn: conn, ClientID: new(RawClientID), Correlation: 1, t: t}
}

// Frame encodes a request for Write. Its reply, unless it is a Produce with acks=0, is then due.
func (r *Raw) Frame(request kmsg.Request) []byte {
	frame := kbin.AppendInt16(kbin.AppendInt16(make([]byte, 4), request.Key()), request.GetVersion())
	frame = kbin.AppendNullableString(kbin.AppendInt32(frame, r.Correlation), r.ClientID)
	if request.IsFlexible() {
		frame = append(frame, 0)
	}
	if produce, ok := request.(*kmsg.ProduceRequest); !ok || produce.Acks != 0 {
		r.pending = append(r.pending, pending{r.Correlation, request.ResponseKind()})
	}
	r.Correlation++
	return withLength(request.AppendTo(frame))
}

// Send writes the requests in one write.
func (r *Raw) Send(requests ...kmsg.Request) {
	r.t.Helper()
	var frames []byte
	for _, request := range requests {
		frames = append(frames, r.Frame(request)...)
	}
	testkit.Must(r.t, r.SetWriteDeadline(time.Now().Add(testkit.Timeout)))
	_, err := r.Write(frames)
	testkit.Must(r.t, err)
}

// Receive reads the reply that is due. Any other, or none, fails the test.
func (r *Raw) Receive() kmsg.Response {
	r.t.Helper()
	reply, err := r.TryReceive()
	testkit.Must(r.t, err)
	return reply
}

// TryReceive is Receive for a connection that may have been closed.
func (r *Raw) TryReceive() (kmsg.Response, error) {
	r.t.Helper()
	frame, err := r.read()
	if err != nil {
		return nil, err
	}
	if len(r.pending) == 0 {
		r.t.Fatalf("a reply of %d bytes that is not due", len(frame))
	}
	due, body := r.pending[0], kbin.Reader{Src: frame}
	r.pending = r.pending[1:]
	name := fmt.Sprintf("%s v%d", kmsg.NameForKey(due.reply.Key()), due.reply.GetVersion())
	if got := body.Int32(); got != due.correlation {
		r.t.Fatalf("the reply to %s, correlation id %d, is due, and %d came", name, due.correlation, got)
	}
	if due.reply.Key() != kmsg.ApiVersions.Int16() {
		if due.reply.IsFlexible() {
			kmsg.SkipTags(&body)
		}
	} else if peek := body; peek.Int16() == kerr.UnsupportedVersion.Code {
		due.reply.SetVersion(0) // KIP-511
	}
	if err := due.reply.ReadFrom(body.Src); err != nil {
		r.t.Fatalf("the reply to %s does not decode: %v", name, err)
	}
	return due.reply, nil
}

// Ask sends one request and reads its reply.
func Ask[Reply kmsg.Response](r *Raw, request kmsg.Request) Reply {
	r.t.Helper()
	r.Send(request)
	return r.Receive().(Reply)
}

// WantClosed fails the test unless the peer closes without another byte. It then closes this side too.
func (r *Raw) WantClosed() {
	r.t.Helper()
	defer r.Close()
	before := len(r.Received)
	if _, err := r.read(); len(r.Received) > before || errors.Is(err, os.ErrDeadlineExceeded) {
		r.t.Fatalf("want the connection closed, got %d more bytes (%v)", len(r.Received)-before, err)
	}
}

func (r *Raw) read() ([]byte, error) {
	if err := r.SetReadDeadline(time.Now().Add(testkit.Timeout)); err != nil {
		return nil, err
	}
	return readFrame(io.TeeReader(r.Conn, (*appender)(&r.Received)))
}

type appender []byte

func (a *appender) Write(b []byte) (int, error) {
	*a = append(*a, b...)
	return len(b), nil
}

// maxFrame is the most that a raw client or a stub holds in memory for one frame.
const maxFrame = 128 << 20

// readFrame returns a frame without its length.
func readFrame(from io.Reader) ([]byte, error) {
	var length uint32
	if err := binary.Read(from, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if length > maxFrame {
		return nil, fmt.Errorf("a frame of %d bytes", length)
	}
	frame := make([]byte, length)
	_, err := io.ReadFull(from, frame)
	return frame, err
}

func withLength(frame []byte) []byte {
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}
