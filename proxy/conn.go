package proxy

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// conn is one client connection and its one upstream connection.
//
// The request loop reads the client and writes the broker; the reply loop does the reverse; the queue is between
// them. A control-lane request is handled by a third, short-lived goroutine, while the request loop goes back to
// watching the client but handles nothing more. That costs nothing, since a broker too takes a connection's requests
// one at a time, and it lets a handler be plain sequential code. So at any moment one goroutine is "the handler".
type conn struct {
	server   *Server
	listener string            // its address
	lineage  *snapshot.Cluster // see upstream
	accepted net.Conn          // the client's TCP socket, under any TLS
	holder   *wire.Account
	session  *api.Session
	queue    queue
	ctx      context.Context // ends when the connection is aborted
	cancel   context.CancelFunc

	// These are set before the request loop starts, and do not change.
	node       int32
	localHost  string
	client     *wire.Socket
	requests   *wire.Reader
	toUpstream *wire.Writer
	opened     atomic.Bool // they are set

	// tenant is nil until the connection has its namespace, which then never changes. Only the handler sets it.
	tenant   atomic.Pointer[api.Namespace]
	upstream atomic.Pointer[wire.Socket]  // nil until connect
	login    atomic.Pointer[auth.Session] // nil until the client has arrived

	// These belong to the handler.
	generation  *generation
	correlation int32 // the last id that went upstream
	handling    handling
	gate        gate

	control   sync.WaitGroup // the control lane's goroutine
	replyLoop sync.WaitGroup
	busy      atomic.Bool // the handler is at work, or is pausing for a rate
	ending    ending
	watch     watch
}

// handling is the request at hand.
type handling struct {
	size     int
	started  time.Duration
	upstream time.Duration // spent in calls so far
	replied  int           // bytes in the last of their replies
	used     int           // bytes that the control lane holds for it
	charged  int           // those of them that the budget knows of
}

func (s *Server) newConn(g *generation, r route, socket net.Conn) *conn {
	c := &conn{
		server: s, listener: r.listener, node: r.node, accepted: socket, generation: g,
		lineage: g.clusters[g.listeners[r.listener].Cluster.Name].lineage,
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.holder = s.budget.NewAccount(c.evict)
	c.queue.changed.L = &c.queue.mu
	c.session = s.table.NewSession(c, event.Client{Listener: r.listener, Address: socket.RemoteAddr().String()})
	c.watch.since = s.clock()
	return c
}

// open prepares the connection and starts its request loop. Either way close follows.
func (c *conn) open() {
	c.server.journal.Accepted(c.listener)
	if err := c.protect(c.arrive); err != nil {
		if reasonOf(err) == event.UpstreamUnreachable {
			c.reset(err)
		}
		c.close(err)
		return
	}
	c.startLoop(c.requests, c.nextRequest, c.close)
}

// attach sets the socket on which the client speaks Kafka, and the address that it reached us on.
func (c *conn) attach(client net.Conn, localHost string) {
	c.client, c.localHost = wire.NewSocket(client, c.holder), localHost
	c.toUpstream = wire.NewWriter(nil)
	c.requests = wire.NewRequestReader(c.client, c.toUpstream)
	c.opened.Store(true)
}

// settle gives the connection its namespace, once.
func (c *conn) settle(namespace string) error {
	s, t := c.server, c.generation.tenants[namespace]
	limit := t.Config().Connections
	s.mu.Lock()
	full := limit > 0 && s.members[namespace] >= limit
	if !full {
		s.leave("")
		s.members[namespace]++
		c.tenant.Store(t)
	}
	s.mu.Unlock()
	c.session.Client.Namespace = namespace
	if full {
		err := fmt.Errorf("namespace %s has the %d connections that its quota allows", namespace, limit)
		s.journal.Decided(event.Decision{
			Kind: event.Violation, Outcome: event.Refused, Client: c.session.Client, Rule: "quotas.connections", Message: err.Error(),
		})
		return event.Fail(event.TooManyConnections, err)
	}
	return c.pin() // a reload may have passed while the connection had no namespace to be checked by
}

// leave needs the server's lock.
func (s *Server) leave(namespace string) {
	if s.members[namespace]--; s.members[namespace] == 0 {
		delete(s.members, namespace)
	}
}

// forget is the last thing that a connection does.
func (c *conn) forget() {
	s, namespace := c.server, ""
	defer s.workers.Done()
	if t := c.tenant.Load(); t != nil {
		namespace = t.Config().Name
	}
	c.gate.deadline.Stop()
	s.journal.closed(c.session.Client, c.ending.reason())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leave(namespace)
	delete(s.conns, c)
}

func (c *conn) traffic() event.Traffic {
	if t := c.tenant.Load(); t != nil {
		return t.Traffic()
	}
	return c.server.journal.Traffic("")
}
