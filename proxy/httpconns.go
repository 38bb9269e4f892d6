package proxy

import (
	"context"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicwarden/topicwarden/internal/auth"
)

// maxHTTPConns bounds the connections of all HTTP listeners together. They count toward limits.connections too.
const maxHTTPConns = 2_000

// httpServer serves the connections of every HTTP listener. It is the net.Listener of its own http.Server, because the
// gateway's ports, PROXY headers and TLS are handled as for Kafka. It starts with the first connection.
type httpServer struct {
	start   sync.Once
	server  *http.Server // nil until it has started
	arrived chan *httpConn
	closed  chan struct{}
	close   sync.Once
	open    atomic.Int64

	mu       sync.Mutex
	inFlight map[string]int // requests by namespace
}

func newHTTPServer() *httpServer {
	return &httpServer{arrived: make(chan *httpConn), closed: make(chan struct{}), inFlight: map[string]int{}}
}

// httpConn is a connection whose PROXY header and TLS handshake are done.
type httpConn struct {
	net.Conn
	listener string
	client   auth.ClientConn
	session  *auth.HTTPSession
	release  func()
}

func (c *httpConn) Close() error {
	c.release()
	return c.Conn.Close()
}

type httpConnKey struct{}

func (h *httpServer) Accept() (net.Conn, error) {
	select {
	case c := <-h.arrived:
		return c, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

func (h *httpServer) Close() error {
	h.close.Do(func() { close(h.closed) })
	return nil
}

func (h *httpServer) Addr() net.Addr { return new(net.TCPAddr) }

// startHTTP serves an accepted socket of an HTTP listener. The caller holds the server's lock.
func (s *Server) startHTTP(a *auth.Authenticator, listener string, socket net.Conn) {
	h := s.http
	h.start.Do(func() {
		h.server = &http.Server{
			Handler: http.HandlerFunc(s.serveHTTP), ErrorLog: log.New(s.events.log, "HTTP listener: ", 0),
			ReadHeaderTimeout: loginTimeout, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
			MaxHeaderBytes: maxLoginFrame,
			ConnContext:    func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, httpConnKey{}, c) },
		}
		s.workers.Go(func() { _ = h.server.Serve(h) }) // it fails only once it is closed
	})
	h.open.Add(1)
	s.workers.Go(func() {
		c := &httpConn{Conn: socket, listener: listener, release: sync.OnceFunc(func() { h.open.Add(-1) })}
		_ = socket.SetDeadline(time.Now().Add(loginTimeout)) // the handshake fails if this has
		client, err := a.Accept(context.Background(), socket)
		if err != nil {
			s.httpLoginFailed(listener, client, err)
			c.Close()
			return
		}
		c.Conn, c.client, c.session = client.Conn, client, a.NewHTTPSession(client)
		select {
		case h.arrived <- c:
		case <-h.closed:
			c.Close()
		}
	})
}

// stop lets the requests in flight finish until ctx ends, and closes every connection. No more may arrive.
func (h *httpServer) stop(ctx context.Context) {
	if h.server != nil && h.server.Shutdown(ctx) != nil {
		h.server.Close()
	}
	h.Close()
}
