package proxy

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"syscall"
	"time"

	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// loginTimeout is how long a client has for the PROXY header, TLS and SASL together.
const loginTimeout = 10 * time.Second

// gate is what the request loop keeps for the logins on both legs. It alone drives them, and reads nothing from the
// client meanwhile, so a request that is sent right behind a login waits for the verdict.
type gate struct {
	door     *auth.Authenticator // of the connection's generation
	from     netip.Addr
	deadline *time.Timer // runs until the connection has its namespace
	renew    time.Time   // when the gateway's own upstream login is due again; zero: never
}

// arrive takes a connection as far as it gets without a Kafka request: to its broker, unless it must log in first.
func (c *conn) arrive() error {
	limit := min(loginTimeout, c.generation.snapshot.Limits.IdleTimeout)
	c.gate.door = c.generation.guard.Authenticator(c.listener)
	c.gate.deadline = time.AfterFunc(limit, func() {
		c.abort(event.Fail(event.HandshakeFailed, fmt.Errorf("the client did not finish its handshake and login within %v", limit)))
	})

	arrival, err := c.gate.door.Accept(c.ctx, wire.NewTLSTransport(c.accepted, c.holder))
	c.gate.from = arrival.Remote.Addr()
	if arrival.Remote.IsValid() { // an embedder's listener may have addresses other than TCP's
		c.session.Client.Address = arrival.Remote.String()
	}
	if err != nil {
		err = c.turnedAway(err)
		c.because(err)
		closeWrite(c.accepted)
		c.discardInput() // or a reset would take the TLS alert with it
		return err
	}
	if arrival.Node != auth.Bootstrap {
		c.node = arrival.Node
	}
	localHost, _ := splitAddress(c.listener)
	if arrival.Local.IsValid() {
		localHost = arrival.Local.Addr().String()
	}
	c.attach(arrival.Conn, localHost)
	login, err := c.gate.door.NewSession(arrival, requestor(c.callForLogin))
	if err != nil {
		return c.turnedAway(err)
	}
	c.login.Store(login)
	return c.enter()
}

func (c *conn) turnedAway(err error) error {
	if refusal, ok := errors.AsType[*auth.Refusal](err); ok {
		return c.recordRefusal("", refusal)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return event.Fail(event.ClientClosed, err) // as a load balancer's health check does
	}
	return event.Fail(event.HandshakeFailed, err)
}

// enter gives a client that has just been admitted its namespace and its broker. Otherwise it does nothing.
func (c *conn) enter() error {
	admitted := c.login.Load().Login()
	if admitted == nil || c.tenant.Load() != nil {
		return nil
	}
	c.gate.deadline.Stop()
	c.session.Client.Principal = admitted.Principal()
	if err := c.settle(admitted.Namespace); err != nil {
		return err
	}
	return c.connect()
}

// recordRefusal returns the failure to close with.
func (c *conn) recordRefusal(api string, refusal *auth.Refusal) error {
	who := c.session.Client
	if refusal.Claimed != "" {
		who.Principal = refusal.Claimed
	}
	c.server.journal.Decided(event.Decision{
		Kind: event.FailedLogin, Outcome: event.Refused, Client: who, API: api, Rule: string(refusal.Rule), Message: refusal.Error(),
	})
	failure := event.Fail(event.LoginFailed, refusal)
	c.ending.mu.Lock()
	defer c.ending.mu.Unlock()
	// A broker closes as soon as it has refused a relayed login, and the reply loop may have seen that first.
	if c.ending.first == nil || reasonOf(c.ending.first) == event.UpstreamClosed {
		c.ending.first = failure
	}
	return failure
}
