package proxy

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// nextRequest reads one request from the client and handles it.
func (c *conn) nextRequest() error {
	least := wire.MinRequest
	if c.login.Load().ExpectsRawToken() {
		least = 0
	}
	size, err := c.requests.Next(least, c.server.live.Load().snapshot.Limits.MaxRequest)
	if err != nil {
		return framingFailure(err, event.BadRequest, "limits.max_request")
	}
	c.control.Wait() // once the control lane has finished the previous request, this loop is the handler again
	if err := c.checkSizeBeforeLogin(size); err != nil {
		return err
	}
	if err := c.pace(size); err != nil {
		return err
	}
	peek := c.requests.PeekRequest
	if c.login.Load().ExpectsRawToken() {
		peek = c.requests.Peek
	}
	frame, err := peek(size)
	if err != nil {
		return err
	}
	c.requests.Discard(size)
	return c.handle(frame)
}

// framingFailure gives a bad frame length its close reason, and leaves a socket's error as it is.
func framingFailure(err error, reason event.Reason, setting string) error {
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		return event.Fail(event.OverLimit, fmt.Errorf("%w (%s)", err, setting))
	case errors.Is(err, wire.ErrMalformed), errors.Is(err, wire.ErrLooksLikeTLS), errors.Is(err, wire.ErrLooksLikeProxy):
		return event.Fail(reason, err)
	}
	return err
}

// handle passes one request to the login, the data lane or the control lane. The frame is valid until the next read.
func (c *conn) handle(frame []byte) error {
	if c.closeState.stopped.Load() {
		return c.closeState.reason()
	}
	if err := c.useLiveGeneration(); err != nil {
		return err
	}
	c.current = currentRequest{size: len(frame), started: c.server.uptime()}
	if c.login.Load().ExpectsRawToken() {
		return c.serveRawToken(frame)
	}
	header, err := wire.ParseHeader(frame)
	if err != nil {
		return event.Fail(event.BadRequest, fmt.Errorf("request header: %w", err))
	}
	c.session.SetClientID(&header)
	c.noteClientID()
	if err := c.server.table.CheckHeader(&header, len(frame)); err != nil {
		return err
	}
	if c.isLoginRequest(header.Key) {
		return c.serveLogin(frame)
	}
	paced := c.namespace.Load() != nil // not so for the first request after some relayed logins
	if err := c.requireLogin(); err != nil {
		return err
	}
	if err := c.refuseBlockedClientID(); err != nil {
		return err
	}
	if err := c.session.Authorize(c.ctx, c.namespace.Load(), &c.login.Load().Login().Client); err != nil {
		return err
	}
	if !paced {
		if err := c.session.Pace(c.namespace.Load(), frame, len(frame), false); err != nil {
			return err
		}
	}
	forwarded, err := c.session.Forward(c.ctx, c.namespace.Load(), &header, frame, c.toUpstream)
	if forwarded || err != nil {
		return err
	}
	if editor := c.session.EditRequest(c.namespace.Load(), &header, frame); editor != nil {
		return c.sendInPlace(&header, frame, editor)
	}
	return c.startControl(header.Key, frame)
}

// Enqueue gives a data-lane request the next upstream correlation id, and queues it for its reply. It is part of
// api.Conn.
func (c *conn) Enqueue(frame []byte, f api.Forwarded) error {
	correlation := c.nextCorrelation(true)
	wire.SetRequestCorrelation(frame, correlation)
	return c.queue.push(&pendingReply{
		correlation: correlation, Forwarded: f, size: c.current.size, started: c.current.started, sent: c.server.uptime(),
	}, c.toUpstream.Flush)
}

// ExpectNoReply gives a Produce with acks=0 the next upstream correlation id. It is part of api.Conn.
func (c *conn) ExpectNoReply(frame []byte) {
	wire.SetRequestCorrelation(frame, c.nextCorrelation(false))
}

// ReadRecords fills the holes that the current Produce may have. It is part of batch.Client.
func (c *conn) ReadRecords() error { return c.toUpstream.FillHoles() }

// nextCorrelation numbers an upstream request. The id is even if a reply is due, and odd for a Produce with acks=0.
// Azure Event Hubs answers those too, and the reply loop knows such an answer by its id.
func (c *conn) nextCorrelation(replyIsDue bool) int32 {
	c.correlation += 2
	if replyIsDue {
		return c.correlation
	}
	c.sentWithoutAcks.Store(true)
	return c.correlation + 1
}

// startControl hands a request to the control lane's goroutine.
func (c *conn) startControl(key int16, frame []byte) error {
	if err := errors.Join(c.ReadRecords(), c.toUpstream.Flush()); err != nil {
		return err
	}
	// The request loop is about to read on, so the handler needs a copy. A Produce may be too large to copy, so the
	// loop waits for its handler instead. In both cases Call charges separately for encoding the request again.
	borrowed := kmsg.Key(key) == kmsg.Produce
	if !borrowed {
		if err := c.Charge(len(frame)); err != nil {
			return err
		}
		frame = bytes.Clone(frame)
	}
	c.goControl(frame)
	if borrowed {
		c.control.Wait()
	}
	return nil
}

// goControl starts the control lane's goroutine, which is the handler until it has answered the request.
func (c *conn) goControl(frame []byte) {
	c.busy.Store(true)
	c.control.Go(func() {
		defer c.busy.Store(false)
		defer c.releaseCharged()
		if err := c.recoverPanics(func() error { return c.serveControl(frame) }); err != nil {
			c.stop(err)
		}
	})
}
