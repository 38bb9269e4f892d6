package api

import (
	"testing"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// fakeConn answers every call with one frame, or with an empty reply.
type fakeConn struct {
	Conn
	reply []byte
	calls []kmsg.Request
	first []byte // the frame of the first call
}

func (l *fakeConn) Call(request kmsg.Request) (kmsg.Response, error) {
	l.calls = append(l.calls[:0], request)
	if l.first == nil {
		l.first, _ = EncodeRequest(1, nil, request, 0)
	}
	reply := request.ResponseKind()
	if l.reply == nil {
		return reply, nil
	}
	return reply, DecodeReply(l.reply, reply)
}

func (l *fakeConn) List(request kmsg.Request, _ wire.Keep, _ bool) (kmsg.Response, error) {
	return l.Call(request)
}

func (*fakeConn) ReadRecords() error { return nil }
func (*fakeConn) AwaitReplies()      {}
func (*fakeConn) Charge(int) error   { return nil }
func (*fakeConn) LookupFailed(error) {}
func (*fakeConn) ClientLeft() bool   { return false }
func (*fakeConn) Advertise(node int32) (string, int32, bool) {
	return "gateway", 9193 + node, true
}

// newTestSession is a session in the namespace of the topic pattern, on a cluster whose look-ups fail at once.
func newTestSession(t testing.TB, pattern string) (*Session, *Namespace, *fakeConn) {
	t.Helper()
	return newSessionUnder(t, `
clusters: { main: { bootstrap: "127.0.0.1:1", patterns: { topic: "`+pattern+`" } } }
namespaces: { dev: { environment: dev } }
listeners: [{ address: "127.0.0.1:9192" }]
`)
}

// newSessionUnder is a session in the first namespace of a config.
func newSessionUnder(t testing.TB, settings string) (*Session, *Namespace, *fakeConn) {
	t.Helper()
	cfg, err := config.Parse([]byte(settings), ".")
	if err != nil {
		t.Fatal(err)
	}
	snap := snapshot.Open((*snapshot.Sealed)(cfg))
	c, err := cluster.New(snap.Clusters[0], nil, nil, zerolog.Nop(), nil)
	if err != nil {
		t.Fatal(err)
	}
	c.Close() // before it has dialled anything
	conn := new(fakeConn)
	return NewTable().NewSession(conn, event.Client{}), NewNamespace(snap, snap.Namespaces[0], Upstream{Cluster: c}, event.NopObserver{}, new(Cache), nil), conn
}

func encode(t testing.TB, request kmsg.Request) (*wire.Header, []byte) {
	t.Helper()
	frame, err := EncodeRequest(1, nil, request, 0)
	if err != nil {
		t.Fatal(err)
	}
	h, err := wire.ParseHeader(frame)
	if err != nil {
		t.Fatal(err)
	}
	return &h, frame
}
