package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/wire"
)

const (
	// dialTimeout applies to the last address that can be tried, and failoverDialTimeout to those before it.
	dialTimeout         = 10 * time.Second
	failoverDialTimeout = 2 * time.Second
)

// connect opens the connection's one upstream connection and starts the reply loop, unless that is done already. Only
// the request loop calls it.
func (c *conn) connect() error {
	if c.upstream.Load() != nil {
		return nil
	}
	socket, err := c.dial(c.node)
	if err != nil {
		return event.Fail(event.UpstreamUnreachable, err)
	}
	c.closeState.mu.Lock()
	c.closeState.upstreamTCP = socket.tcp
	c.closeState.mu.Unlock()
	if err := c.ctx.Err(); err != nil {
		return err // it was aborted before there was a socket to close
	}
	upstream := wire.NewSocket(socket.Conn, c.account)
	c.loginState.renewAt, c.loginState.brokerAddress = socket.renewAt, socket.address
	c.peer = socket.peer
	c.toUpstream.Connect(upstream)
	c.upstream.Store(upstream)
	c.startReplies(upstream)
	return nil
}

// brokerConn is a connection to a broker that has finished its TLS handshake and, unless the client's login is relayed,
// the gateway's login.
type brokerConn struct {
	net.Conn
	tcp     net.Conn // under any TLS
	address string
	renewAt time.Time // when to log in again; zero: never
	peer    upstreamPeer
}

// upstreamSettings returns the TLS and SASL settings with which a listener's clients in a namespace reach the brokers.
// Without a namespace there is no login.
func upstreamSettings(l *snapshot.Listener, ns *api.Namespace) snapshot.Upstream {
	if l.Relays() || ns == nil {
		return snapshot.Upstream{TLS: l.Cluster.Upstream.TLS}
	}
	return ns.Config().Upstream
}

// upstreamIdentity is who a broker takes a connection to be. It cannot change while the connection lasts. Secrets are
// left out, because they can.
type upstreamIdentity struct {
	tls         bool
	certificate string
	login       snapshot.Login
}

func identityOf(settings snapshot.Upstream) (id upstreamIdentity) {
	if settings.TLS != nil {
		id.tls, id.certificate = true, settings.TLS.Cert
	}
	if settings.SASL != nil {
		id.login = settings.SASL.Identity()
	}
	return id
}

func (c *conn) listenerConfig() *snapshot.Listener { return c.generation.listeners[c.listener] }

// dial connects to a broker, trying each of its addresses in turn.
func (c *conn) dial(node int32) (brokerConn, error) {
	u := c.generation.clusters[c.listenerConfig().Cluster.Name]
	addresses, err := c.awaitAddresses(u, node)
	if err != nil {
		return brokerConn{}, fmt.Errorf("cluster %s: %w", u.Config().Name, err)
	}
	var failures []error
	for i, address := range addresses {
		timeout := dialTimeout
		if i < len(addresses)-1 {
			timeout = failoverDialTimeout
		}
		if err := c.awaitTurnToDial(address); err != nil {
			return brokerConn{}, err
		}
		socket, err := c.dialAddress(address, timeout)
		if err == nil || c.ctx.Err() != nil {
			return socket, err
		}
		u.DialFailed(address)
		failures = append(failures, err)
	}
	return brokerConn{}, fmt.Errorf("cluster %s: %w", u.Config().Name, errors.Join(failures...))
}

// awaitTurnToDial paces the connections that log in by IAM, because MSK refuses those that come too fast.
func (c *conn) awaitTurnToDial(address string) error {
	ns := c.namespace.Load()
	if login := upstreamSettings(c.listenerConfig(), ns).SASL; login == nil || login.Mechanism != brokerauth.AWSMSKIAM {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, dialTimeout)
	defer cancel()
	return c.server.iamDials.Wait(ctx, address, ns.Config().Name)
}

// dialAddress connects to one address, runs the TLS handshake and logs in.
func (c *conn) dialAddress(address string, timeout time.Duration) (brokerConn, error) {
	dialCtx, cancelDial := context.WithTimeout(c.ctx, timeout)
	tcp, err := c.server.wiring.Dial(dialCtx, "tcp", address)
	cancelDial()
	if err != nil {
		return brokerConn{}, err
	}
	ctx, cancel := context.WithTimeout(c.ctx, dialTimeout)
	defer cancel()
	// This closes the socket on a timeout, and through the deferred cancel on any other error too.
	stopClosing := context.AfterFunc(ctx, func() { _ = tcp.Close() })

	socket, settings := brokerConn{Conn: tcp, tcp: tcp, address: address}, upstreamSettings(c.listenerConfig(), c.namespace.Load())
	socket.peer = upstreamPeer{address, fmt.Sprint(tcp.RemoteAddr()), identityOf(settings)}
	if secure := c.generation.keyring.ClientTLS(settings); secure != nil {
		socket.Conn, err = secure.Handshake(ctx, wire.NewTLSTransport(tcp, c.account), address)
	}
	if login := c.generation.keyring.Login(settings); login != nil && err == nil {
		socket.renewAt, err = login.LogIn(ctx, api.Direct{Socket: socket, ClientID: c.session.Client.ID}, address)
	}
	if err == nil {
		stillOpen := stopClosing()
		if stillOpen {
			return socket, nil
		}
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("securing the connection to %s: %w", address, ctx.Err())
	}
	return brokerConn{}, err
}

// requestorFunc makes a function a kmsg.Requestor. It ignores the context: closing the connection is what interrupts
// it.
type requestorFunc func(kmsg.Request) (kmsg.Response, error)

func (r requestorFunc) Request(_ context.Context, request kmsg.Request) (kmsg.Response, error) {
	return r(request)
}

// awaitAddresses returns a broker's addresses. If the gateway has just started and has not heard from the cluster yet,
// it waits for that, up to cluster.LookupTimeout.
func (c *conn) awaitAddresses(u *upstreamCluster, node int32) ([]string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, cluster.LookupTimeout)
	defer cancel()
	for {
		err := c.server.live.Load().checkServable(u.Config().Name)
		addresses := u.Addresses(node)
		id, _ := u.Health()
		if err == nil && len(addresses) == 0 {
			err = fmt.Errorf("broker %d is not known", node)
		}
		if err == nil || id != "" && !errors.Is(err, errClusterIDUnknown) {
			return addresses, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// CallNode sends one request to a given broker, on a new connection with the same identity. It is part of api.Conn.
func (c *conn) CallNode(node int32, request kmsg.Request) (kmsg.Response, error) {
	if c.listenerConfig().Relays() {
		return nil, errors.New("a relayed login is good for one connection only")
	}
	return c.callOnce(node, request, finishTimeout)
}

// callOnce opens a connection to a broker for one request, whose reply must come within timeout.
func (c *conn) callOnce(node int32, request kmsg.Request, timeout time.Duration) (kmsg.Response, error) {
	socket, err := c.dial(node)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	defer context.AfterFunc(c.ctx, func() { _ = socket.tcp.Close() })()
	if err := socket.SetDeadline(time.Now().Add(timeout)); err != nil {
		return nil, err
	}
	return api.Direct{Socket: socket, ClientID: c.session.Client.ID}.Request(c.ctx, request)
}
