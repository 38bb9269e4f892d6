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
	"github.com/topicwarden/topicwarden/internal/wire"
)

// conn is one client connection and its one upstream connection.
//
// The request loop reads the client and writes the broker; the reply loop does the reverse; the queue is between
// them. A control-lane request is handled by a third, short-lived goroutine, while the request loop goes back to
// watching the client but handles nothing more. That costs nothing, since a broker too takes a connection's requests
// one at a time, and it lets a handler be plain sequential code. So at any moment one goroutine is "the handler".
type conn struct {
	server        *Server
	listener      string   // its address
	clusterOrigin int      // upstreamCluster.origin when the connection was accepted
	clientTCP     net.Conn // the client's TCP socket, under any TLS
	account       *wire.Account
	session       *api.Session
	queue         queue
	ctx           context.Context // ends when the connection is aborted
	cancel        context.CancelFunc

	// These are set before the request loop starts, and do not change.
	node       int32
	localHost  string
	client     *wire.Socket
	requests   *wire.Reader
	toUpstream *wire.Writer
	opened     atomic.Bool // true once the fields above are set

	// namespace is nil until one is assigned. A reload may replace it with a newer version of the same namespace, but
	// never with another. Only the handler sets it.
	namespace atomic.Pointer[api.Namespace]
	upstream  atomic.Pointer[wire.Socket]  // nil until connect
	login     atomic.Pointer[auth.Session] // nil until the handshake is done
	clientID  atomic.Pointer[string]       // nil until the first request

	// These belong to the handler.
	generation  *generation
	correlation int32 // the state of nextCorrelation
	current     currentRequest
	loginState  loginState
	peer        upstreamPeer // zero until connect

	control    sync.WaitGroup // the control lane's goroutine, or a request that is mapped in place
	sending    sync.WaitGroup // the request loop, while it sends such a request
	replyLoop  sync.WaitGroup
	busy       atomic.Bool // the handler is at work, or is pausing for a rate quota
	closeState closeState
	progress   progress

	sentWithoutAcks atomic.Bool // some Produce with acks=0 has gone to the broker
}

// currentRequest is the size, timing and memory of the request that is being handled.
type currentRequest struct {
	size     int
	started  time.Duration
	upstream time.Duration // spent waiting for the broker so far
	reply    []byte        // the broker's, if the request has been sent already
	replied  int           // bytes in the broker's last reply
	used     int           // bytes that the control lane holds for it
	charged  int           // the part of used that is charged to the memory budget
}

func (s *Server) newConn(g *generation, r route, socket net.Conn) *conn {
	c := &conn{
		server: s, listener: r.listener, node: r.node, clientTCP: socket, generation: g,
		clusterOrigin: g.clusters[g.listeners[r.listener].Cluster.Name].origin,
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.account = s.budget.NewAccount(c.evict)
	c.queue.changed.L = &c.queue.mu
	c.session = s.table.NewSession(c, event.Client{Listener: r.listener, Address: socket.RemoteAddr().String()})
	c.session.HasStore = g.listeners[r.listener].Cluster.Store != ""
	c.progress.since = s.uptime()
	return c
}

// start runs the handshake and starts the request loop. Whether or not that works, close is called in the end.
func (c *conn) start() {
	resetOnClose(c.clientTCP, true)
	c.server.events.Accepted(c.listener)
	if err := c.recoverPanics(c.handshake); err != nil {
		c.close(err)
		return
	}
	c.startLoop(c.requests, c.nextRequest, c.close)
}

// setClientSocket sets the socket on which the client speaks Kafka, and the host that the client connected to.
func (c *conn) setClientSocket(client net.Conn, localHost string) {
	c.client, c.localHost = wire.NewSocket(client, c.account), localHost
	c.toUpstream = wire.NewWriter(nil)
	c.requests = wire.NewRequestReader(c.client, c.toUpstream)
	c.opened.Store(true)
}

// assignNamespace gives the connection its namespace, unless that or the principal is at its quota of connections. It
// is called once.
func (c *conn) assignNamespace(namespace string) error {
	s, ns, who := c.server, c.generation.namespaces[namespace], c.principalIn(namespace)
	var rule string
	var full error
	s.mu.Lock()
	switch all, each := ns.Config().Connections, ns.Config().ConnectionsPerPrincipal; {
	case each > 0 && s.connsByPrincipal[who] >= each:
		rule, full = "quotas.connections_per_principal", fmt.Errorf("principal %.300q has the %d connections that its quota allows", who.name, each)
	case all > 0 && s.connsByNamespace[namespace] >= all:
		rule, full = "quotas.connections", fmt.Errorf("namespace %s has the %d connections that its quota allows", namespace, all)
	default:
		uncount(s.connsByNamespace, "")
		s.connsByNamespace[namespace]++
		s.connsByPrincipal[who]++
		c.namespace.Store(ns)
	}
	s.mu.Unlock()
	c.session.Client.Namespace = namespace
	if full != nil {
		c.reportRefusedConn(rule, full)
		return event.Fail(event.TooManyConnections, full)
	}
	// A reload since the last request could not check this namespace, as the connection had none.
	if err := c.useLiveGeneration(); err != nil {
		return err
	}
	return c.refuseBlockedClientID()
}

// principal is whom quotas.connections_per_principal counts.
type principal struct{ namespace, name string }

// principalIn is for a connection that has logged in. Its name never changes.
func (c *conn) principalIn(namespace string) principal {
	return principal{namespace, c.login.Load().Login().Client.Names[0]}
}

// uncount takes one connection off a count. The caller holds the server's lock.
func uncount[Key comparable](counts map[Key]int, key Key) {
	counts[key]--
	if counts[key] == 0 {
		delete(counts, key)
	}
}

// deregister reports the close and removes the connection from the server. It is the last thing that a connection does.
func (c *conn) deregister() {
	s, namespace := c.server, ""
	defer s.workers.Done()
	if ns := c.namespace.Load(); ns != nil {
		namespace = ns.Config().Name
	}
	c.loginState.deadline.Stop()
	c.session.Ended()
	s.events.connectionClosed(c.session.Client, c.closeState.reason())
	s.mu.Lock()
	defer s.mu.Unlock()
	uncount(s.connsByNamespace, namespace)
	if namespace != "" {
		uncount(s.connsByPrincipal, c.principalIn(namespace))
	}
	delete(s.conns, c)
}

// traffic returns the meter of the connection's namespace, or the one for connections that have none.
func (c *conn) traffic() event.Traffic {
	if ns := c.namespace.Load(); ns != nil {
		return ns.Traffic()
	}
	return c.server.events.Traffic("")
}
