package proxy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// maxLoginFrame bounds SASL frames, and all frames before a login. It has room for a Kerberos ticket.
const maxLoginFrame = 64 << 10

func loginFrameTooLarge(size int) error {
	return event.Fail(event.OverLimit, fmt.Errorf("a frame of %d bytes; the limit for a login is %d", size, maxLoginFrame))
}

// admitSize keeps a large frame of a client that has not logged in from being read.
func (c *conn) admitSize(size int) error {
	if size <= maxLoginFrame || c.tenant.Load() != nil {
		return nil
	}
	// It may be the first request after a relayed login whose end the gateway could not see.
	if c.login.Load().CheckRequest(c.ctx, c.gate.door, time.Now()) != nil {
		return loginFrameTooLarge(size)
	}
	return c.enter()
}

func (c *conn) partOfLogin(key int16) bool {
	switch kmsg.Key(key) {
	case kmsg.SASLHandshake, kmsg.SASLAuthenticate:
		return c.settings().SASL != nil
	case kmsg.ApiVersions:
		return c.tenant.Load() == nil
	default:
		return false
	}
}

// pass lets any other request go on once both legs are logged in. It is on the data lane.
func (c *conn) pass() error {
	now := c.server.epoch.Add(c.handling.started)
	if err := c.login.Load().CheckRequest(c.ctx, c.gate.door, now); err != nil {
		return c.loginFailure("", err)
	}
	if err := c.enter(); err != nil {
		return err
	}
	if c.gate.renew.IsZero() || now.Before(c.gate.renew) {
		return nil
	}
	var err error
	if c.gate.renew, err = brokerauth.LogIn(c.ctx, requestor(c.callForLogin), *c.tenant.Load().Config().Upstream.SASL); err != nil {
		// The close itself may be put down to the broker's hanging up, which is not logged.
		c.server.journal.trouble("the gateway's login could not be renewed", c.session.Client, err)
		return event.Fail(event.UpstreamUnreachable, err)
	}
	return nil
}

// serveLogin answers a request that is partOfLogin.
func (c *conn) serveLogin(frame []byte) error {
	if len(frame) > maxLoginFrame {
		return loginFrameTooLarge(len(frame))
	}
	if err := c.toUpstream.Flush(); err != nil { // the answer waits for the replies to what is there
		return err
	}
	defer c.discharge()
	header, _ := wire.ParseHeader(frame) // the request loop has parsed it
	reply, err := c.loginReply(&header, frame)
	if err != nil {
		err = c.loginFailure(kmsg.NameForKey(header.Key), err)
		c.because(err)
	}
	if err := errors.Join(err, c.answer(&header, reply)); err != nil {
		return err
	}
	return c.enter()
}

func (c *conn) loginReply(header *wire.Header, frame []byte) (kmsg.Response, error) {
	if kmsg.Key(header.Key) == kmsg.ApiVersions {
		if c.settings().Relays() {
			return c.session.VersionsBeforeLogin(header, frame, c.callForLogin)
		}
		return c.session.VersionsBeforeLogin(header, frame, c.lookUpVersions)
	}
	request, err := c.session.Decode(header, frame)
	if err != nil {
		return nil, err
	}
	return c.login.Load().Answer(c.ctx, c.gate.door, request)
}

// serveBareToken answers a token that follows a handshake of version 0.
func (c *conn) serveBareToken(frame []byte) error {
	reply, err := c.login.Load().Answer(c.ctx, c.gate.door, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: frame[4:]})
	if err != nil {
		return c.loginFailure(kmsg.SASLHandshake.Name(), err)
	}
	if err := c.client.Send(kbin.AppendBytes(nil, reply.(*kmsg.SASLAuthenticateResponse).SASLAuthBytes)); err != nil {
		return err
	}
	return c.enter()
}

// loginFailure gives an error of package auth its reason. If the client is at fault, it records and slows it.
func (c *conn) loginFailure(api string, err error) error {
	refusal, refused := errors.AsType[*auth.Refusal](err)
	switch {
	case refused:
		err = c.recordRefusal(api, refusal)
		// The connection's context cannot end this wait: a broker that refuses a relayed login cancels it.
		time.Sleep(c.server.brake.Failed(c.gate.from, time.Now()))
		return err
	case errors.Is(err, auth.ErrExpired):
		return event.Fail(event.SessionExpired, err)
	case errors.As(err, new(*event.Failure)), errors.As(err, new(*wire.SocketError)):
		return err
	}
	return event.Fail(event.HandshakeFailed, err)
}

// callForLogin is Call from the request loop, on an account apart from that of the request at hand.
func (c *conn) callForLogin(request kmsg.Request) (kmsg.Response, error) {
	if err := errors.Join(c.connect(), c.toUpstream.Flush()); err != nil {
		return nil, err
	}
	atHand := c.handling
	c.handling = handling{}
	defer func() {
		c.discharge()
		atHand.upstream += c.handling.upstream
		c.handling = atHand
	}()
	return c.Call(request)
}

// lookUpVersions asks with the gateway's own client, so that a stranger costs the brokers no connection. Which
// credentials the client's connection needs is not known yet anyway.
func (c *conn) lookUpVersions(asked kmsg.Request) (kmsg.Response, error) {
	u := c.generation.clusters[c.settings().Cluster.Name]
	if _, err := c.awaitAddresses(u, c.node); err != nil {
		return nil, event.Fail(event.UpstreamUnreachable, err)
	}
	var broker kmsg.Requestor = u.Client()
	if c.node != cluster.AnyBroker {
		broker = u.Client().Broker(int(c.node))
	}
	ctx, cancel := context.WithTimeout(c.ctx, cluster.LookupTimeout)
	defer cancel()
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "topicwarden", "unknown"
	reply, err := request.RequestWith(ctx, broker)
	if err == nil {
		err = kerr.ErrorForCode(reply.ErrorCode)
	}
	if err != nil {
		return nil, event.Fail(event.UpstreamUnreachable, fmt.Errorf("asking for the broker's versions: %w", err))
	}
	reply.Version = asked.GetVersion()
	// The gateway serves SASL here, whatever the broker has.
	for _, own := range []kmsg.Request{new(kmsg.SASLHandshakeRequest), new(kmsg.SASLAuthenticateRequest)} {
		reply.ApiKeys = slices.DeleteFunc(reply.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool { return k.ApiKey == own.Key() })
		reply.ApiKeys = append(reply.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: own.Key(), MaxVersion: own.MaxVersion()})
	}
	return reply, nil
}
