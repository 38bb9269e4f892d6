package proxy

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// maxLoginFrame bounds SASL frames, and all frames before a login. It has room for a Kerberos ticket.
const maxLoginFrame = 64 << 10

func loginFrameTooLarge(size int) error {
	return event.Fail(event.OverLimit, fmt.Errorf("a frame of %d bytes; the limit for a login is %d", size, maxLoginFrame))
}

// checkSizeBeforeLogin refuses a large frame from a client that has not logged in, before the frame is read.
func (c *conn) checkSizeBeforeLogin(size int) error {
	if size <= maxLoginFrame || c.namespace.Load() != nil {
		return nil
	}
	// It may be the first request after a relayed login whose end the gateway could not see.
	if err := c.login.Load().CheckRequest(c.ctx, c.loginState.authenticator, time.Now()); err != nil {
		return loginFrameTooLarge(size)
	}
	return c.finishLogin()
}

// isLoginRequest reports whether a request is for serveLogin: SASL on a listener that has it, or ApiVersions before the
// login.
func (c *conn) isLoginRequest(key int16) bool {
	switch kmsg.Key(key) {
	case kmsg.SASLHandshake, kmsg.SASLAuthenticate:
		return c.listenerConfig().SASL != nil
	case kmsg.ApiVersions:
		return c.namespace.Load() == nil
	default:
		return false
	}
}

// requireLogin runs before every request that is not part of a login. It fails unless the client is logged in, and
// renews the gateway's own login to the broker when that is due. It is on the data lane, so it must not allocate
// otherwise.
func (c *conn) requireLogin() error {
	now := c.server.epoch.Add(c.current.started)
	if err := c.login.Load().CheckRequest(c.ctx, c.loginState.authenticator, now); err != nil {
		return c.loginFailure("", err)
	}
	if err := c.finishLogin(); err != nil {
		return err
	}
	if c.loginState.renewAt.IsZero() || now.Before(c.loginState.renewAt) {
		return nil
	}
	login := c.generation.keyring.Login(c.namespace.Load().Config().Upstream)
	var err error
	if c.loginState.renewAt, err = login.LogIn(c.ctx, requestorFunc(c.callForLogin), c.loginState.brokerAddress); err != nil {
		// Log it here: the close may be recorded as upstream_closed, which is logged only at debug level.
		c.server.events.warn("the gateway's login could not be renewed", c.session.Client, err)
		return event.Fail(event.UpstreamUnreachable, err)
	}
	return nil
}

// serveLogin answers a request for which isLoginRequest holds.
func (c *conn) serveLogin(frame []byte) error {
	if len(frame) > maxLoginFrame {
		return loginFrameTooLarge(len(frame))
	}
	if err := c.toUpstream.Flush(); err != nil { // the answer waits for the replies to the buffered requests, so send them
		return err
	}
	defer c.releaseCharged()
	header, _ := wire.ParseHeader(frame) // the request loop has parsed it
	reply, err := c.loginReply(&header, frame)
	if err != nil {
		err = c.loginFailure(kmsg.NameForKey(header.Key), err)
		c.setCloseReason(err)
	}
	if err := errors.Join(err, c.answer(&header, reply)); err != nil {
		return err
	}
	return c.finishLogin()
}

func (c *conn) loginReply(header *wire.Header, frame []byte) (kmsg.Response, error) {
	if kmsg.Key(header.Key) == kmsg.ApiVersions {
		if c.listenerConfig().Relays() {
			return c.session.VersionsBeforeLogin(header, frame, c.callForLogin)
		}
		return c.session.VersionsBeforeLogin(header, frame, c.versionsBeforeLogin)
	}
	request, err := c.session.Decode(header, frame)
	if err != nil {
		return nil, err
	}
	return c.login.Load().Answer(c.ctx, c.loginState.authenticator, request)
}

// serveRawToken answers a SASL token without a Kafka header, as clients send after a SaslHandshake of version 0.
func (c *conn) serveRawToken(frame []byte) error {
	reply, err := c.login.Load().Answer(c.ctx, c.loginState.authenticator, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: frame[4:]})
	if err != nil {
		return c.loginFailure(kmsg.SASLHandshake.Name(), err)
	}
	if err := c.client.Send(kbin.AppendBytes(nil, reply.(*kmsg.SASLAuthenticateResponse).SASLAuthBytes)); err != nil {
		return err
	}
	return c.finishLogin()
}

// loginFailure gives an error of package auth its close reason. If the client is at fault, it records the failed login
// and delays the answer, for as long as the client stays.
func (c *conn) loginFailure(api string, err error) error {
	refusal, refused := errors.AsType[*auth.Refusal](err)
	switch {
	case refused:
		err = c.recordRefusal(api, refusal)
		hungUp := c.discardInput(c.server.loginBackoff.Failed(c.loginState.clientIP, time.Now()))
		if hungUp {
			c.abort(err) // a client that has only stopped sending must not get its answer early
		}
		return err
	case errors.Is(err, auth.ErrExpired):
		return event.Fail(event.SessionExpired, err)
	case errors.As(err, new(*event.Failure)), errors.As(err, new(*wire.SocketError)):
		return err
	}
	return event.Fail(event.HandshakeFailed, err)
}

// callForLogin is Call for a login that the request loop runs. The login's memory is charged and released apart from
// that of the current request.
func (c *conn) callForLogin(request kmsg.Request) (kmsg.Response, error) {
	if err := errors.Join(c.connect(), c.toUpstream.Flush()); err != nil {
		return nil, err
	}
	outer := c.current
	c.current = currentRequest{}
	defer func() {
		c.releaseCharged()
		outer.upstream += c.current.upstream
		c.current = outer
	}()
	return c.Call(request)
}
