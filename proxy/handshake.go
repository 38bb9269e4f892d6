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

// loginState is what the request loop keeps for the client's login to the gateway and the gateway's login to the
// broker. Only that loop runs them, and it reads nothing from the client meanwhile, so a request that is sent right
// behind a login waits for the login's result.
type loginState struct {
	authenticator *auth.Authenticator // of the connection's generation
	clientIP      netip.Addr
	deadline      *time.Timer // runs until the connection has its namespace
	renewAt       time.Time   // when the gateway's own upstream login is due again; zero: never
	brokerAddress string      // of the upstream connection, which an IAM login signs
}

// handshake reads the PROXY header and runs the TLS handshake, where the listener has them. Unless the client must log
// in by SASL first, it then assigns the namespace and connects to the broker.
func (c *conn) handshake() error {
	limit := min(loginTimeout, c.generation.snapshot.Limits.IdleTimeout)
	c.loginState.authenticator = c.generation.keyring.Authenticator(c.listener)
	c.loginState.deadline = time.AfterFunc(limit, func() {
		c.abort(event.Fail(event.HandshakeFailed, fmt.Errorf("the client did not finish its handshake and login within %v", limit)))
	})

	client, err := c.loginState.authenticator.Accept(c.ctx, wire.NewTLSTransport(c.clientTCP, c.account))
	c.loginState.clientIP = client.Remote.Addr()
	if client.Remote.IsValid() { // an embedder's listener may have addresses other than TCP's
		c.session.Client.Address = client.Remote.String()
	}
	if err != nil {
		err = c.handshakeFailure(err)
		c.setCloseReason(err)
		closeWrite(c.clientTCP)
		c.discardInput(clientCloseTimeout) // closing with unread bytes would reset the connection, and the client would lose the TLS alert
		return err
	}
	if client.Node != auth.Bootstrap {
		c.node = client.Node
	}
	localHost, _ := splitAddress(c.listener)
	if client.Local.IsValid() {
		localHost = client.Local.Addr().String()
	}
	c.setClientSocket(client.Conn, localHost)
	login, err := c.loginState.authenticator.NewSession(client, requestorFunc(c.callForLogin))
	if err != nil {
		return c.handshakeFailure(err)
	}
	c.login.Store(login)
	return c.finishLogin()
}

// handshakeFailure gives an error of the handshake its close reason, and records it if the client was refused.
func (c *conn) handshakeFailure(err error) error {
	if refusal, ok := errors.AsType[*auth.Refusal](err); ok {
		return c.recordRefusal("", refusal)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return event.Fail(event.ClientClosed, err) // as a load balancer's health check does
	}
	return event.Fail(event.HandshakeFailed, err)
}

// finishLogin assigns the namespace and connects to the broker if the client has just logged in. Before the login, and
// once that is done, it does nothing.
func (c *conn) finishLogin() error {
	admitted := c.login.Load().Login()
	if admitted == nil || c.namespace.Load() != nil {
		return nil
	}
	c.loginState.deadline.Stop()
	c.session.Client.Principal = admitted.Principal()
	if err := c.assignNamespace(admitted.Namespace); err != nil {
		return err
	}
	return c.connect()
}

// recordRefusal reports a failed login and makes it the reason for closing. It returns that reason.
func (c *conn) recordRefusal(api string, refusal *auth.Refusal) error {
	who := c.session.Client
	if refusal.Claimed != "" {
		who.Principal = refusal.Claimed
	}
	c.server.events.Decided(event.Decision{
		Kind: event.FailedLogin, Outcome: event.Refused, Client: who, API: api, Rule: string(refusal.Rule), Message: refusal.Error(),
	})
	failure := event.Fail(event.LoginFailed, refusal)
	c.closeState.mu.Lock()
	defer c.closeState.mu.Unlock()
	// A broker closes as soon as it has refused a relayed login, and the reply loop may have seen that first.
	if c.closeState.cause == nil || reasonOf(c.closeState.cause) == event.UpstreamClosed {
		c.closeState.cause = failure
	}
	return failure
}
