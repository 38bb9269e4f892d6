package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	// dialTimeout is for a broker's only address, and dialNextAfter where there is another to try.
	dialTimeout   = 10 * time.Second
	dialNextAfter = 2 * time.Second
)

// connect opens the connection's one upstream connection, and starts the reply loop. The request loop calls it,
// as often as it likes.
func (c *conn) connect() error {
	if c.upstream.Load() != nil {
		return nil
	}
	socket, err := c.dial(c.node)
	if err != nil {
		return event.Fail(event.UpstreamUnreachable, err)
	}
	c.ending.mu.Lock()
	c.ending.dialled = socket.tcp
	c.ending.mu.Unlock()
	if err := c.ctx.Err(); err != nil {
		return err // it was aborted before there was a socket to close
	}
	upstream := wire.NewSocket(socket.Conn, c.holder)
	c.gate.renew = socket.renew
	c.toUpstream.Connect(upstream)
	c.upstream.Store(upstream)
	c.startReplies(upstream)
	return nil
}

// dialled is a connection to a broker, secured and, unless the client's login is relayed, logged in.
type dialled struct {
	net.Conn
	tcp   net.Conn  // under any TLS
	renew time.Time // when to log in again; zero: never
}

// wayIn is how a listener's clients of one namespace reach the brokers. Only a relay may have no tenant yet.
func wayIn(l *snapshot.Listener, t *api.Namespace) snapshot.Upstream {
	if l.Relays() {
		return snapshot.Upstream{TLS: l.Cluster.Upstream.TLS}
	}
	return t.Config().Upstream
}

// identity is what a broker knows a connection by. It cannot change while the connection lasts; a password can.
type identity struct {
	tls                          bool
	certificate, mechanism, name string
}

func upstreamUser(way snapshot.Upstream) (id identity) {
	if way.TLS != nil {
		id.tls, id.certificate = true, way.TLS.Cert
	}
	if way.SASL != nil {
		id.mechanism, id.name = way.SASL.Mechanism, way.SASL.Username
	}
	return id
}

func (c *conn) settings() *snapshot.Listener { return c.generation.listeners[c.listener] }

func (c *conn) dial(node int32) (dialled, error) {
	u := c.generation.clusters[c.settings().Cluster.Name]
	addresses, err := c.awaitAddresses(u, node)
	if err != nil {
		return dialled{}, fmt.Errorf("cluster %s: %w", u.Config().Name, err)
	}
	var failures []error
	for i, address := range addresses {
		timeout := dialTimeout
		if i < len(addresses)-1 {
			timeout = dialNextAfter
		}
		socket, err := c.dialAddress(address, timeout)
		if err == nil || c.ctx.Err() != nil {
			return socket, err
		}
		u.DialFailed(address)
		failures = append(failures, err)
	}
	return dialled{}, fmt.Errorf("cluster %s: %w", u.Config().Name, errors.Join(failures...))
}

func (c *conn) dialAddress(address string, timeout time.Duration) (dialled, error) {
	dialCtx, cancelDial := context.WithTimeout(c.ctx, timeout)
	tcp, err := c.server.wiring.Dial(dialCtx, "tcp", address)
	cancelDial()
	if err != nil {
		return dialled{}, err
	}
	ctx, cancel := context.WithTimeout(c.ctx, dialTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { _ = tcp.Close() }) // also on an error, by the cancel above

	socket, way := dialled{Conn: tcp, tcp: tcp}, wayIn(c.settings(), c.tenant.Load())
	if secure := c.generation.guard.ClientTLS(way); secure != nil {
		socket.Conn, err = secure.Handshake(ctx, wire.NewTLSTransport(tcp, c.holder), address)
	}
	if way.SASL != nil && err == nil {
		socket.renew, err = brokerauth.LogIn(ctx, requestor(func(request kmsg.Request) (kmsg.Response, error) {
			return roundTrip(socket, c.session.Client.ID, request)
		}), *way.SASL)
	}
	if err == nil && keep() {
		return socket, nil
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("securing the connection to %s: %w", address, ctx.Err())
	}
	return dialled{}, err
}

// requestor is a kmsg.Requestor that ends with its connection, not with a context.
type requestor func(kmsg.Request) (kmsg.Response, error)

func (r requestor) Request(_ context.Context, request kmsg.Request) (kmsg.Response, error) {
	return r(request)
}

// awaitAddresses gives a gateway that has just started the time to hear from the cluster.
func (c *conn) awaitAddresses(u *upstream, node int32) ([]string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, cluster.LookupTimeout)
	defer cancel()
	for {
		c.server.mu.Lock()
		err := c.server.live.Load().mayServe(u.Config().Name)
		c.server.mu.Unlock()
		addresses := u.Addresses(node)
		id, _ := u.Health()
		if err == nil && len(addresses) == 0 {
			err = fmt.Errorf("broker %d is not known", node)
		}
		if err == nil || id != "" && !errors.Is(err, errUnproven) {
			return addresses, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// CallNode is part of api.Link.
func (c *conn) CallNode(node int32, request kmsg.Request) (kmsg.Response, error) {
	if c.settings().Relays() {
		return nil, errors.New("a relayed login is good for one connection only")
	}
	socket, err := c.dial(node)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	defer context.AfterFunc(c.ctx, func() { _ = socket.tcp.Close() })()
	if err := socket.SetDeadline(time.Now().Add(finishFor)); err != nil {
		return nil, err
	}
	return roundTrip(socket, c.session.Client.ID, request)
}

// roundTrip asks one thing on a connection that no reply loop reads.
func roundTrip(socket io.ReadWriter, clientID string, request kmsg.Request) (kmsg.Response, error) {
	frame, err := api.EncodeRequest(0, &clientID, request, 0)
	if err != nil {
		return nil, err
	}
	if _, err := socket.Write(frame); err != nil {
		return nil, err
	}
	if frame, err = wire.ReadFrame(socket, api.MaxControlRequest); err != nil {
		return nil, err
	}
	reply := request.ResponseKind()
	if err := api.DecodeReply(frame, reply); err != nil {
		return nil, err
	}
	return reply, nil
}
