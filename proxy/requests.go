package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// nextRequest is one turn of the request loop.
func (c *conn) nextRequest() error {
	least := wire.MinRequest
	if c.login.Load().ExpectsRawToken() {
		least = 0
	}
	size, err := c.requests.Next(least, c.server.live.Load().snapshot.Limits.MaxRequest)
	if err != nil {
		return framingFailure(err, event.BadRequest, "limits.max_request")
	}
	if err := c.awaitTurn(); err != nil {
		return err
	}
	if err := c.admitSize(size); err != nil {
		return err
	}
	frame, err := c.requests.Peek(size)
	if err != nil {
		return err
	}
	c.requests.Discard(size)
	return c.handle(frame)
}

// framingFailure gives a bad length its reason, and leaves a socket's error as it is.
func framingFailure(err error, reason event.Reason, setting string) error {
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		return event.Fail(event.OverLimit, fmt.Errorf("%w (%s)", err, setting))
	case errors.Is(err, wire.ErrMalformed), errors.Is(err, wire.ErrLooksLikeTLS), errors.Is(err, wire.ErrLooksLikeProxy):
		return event.Fail(reason, err)
	}
	return err
}

// awaitTurn makes the request loop the handler, and sits out a pause that a rate has imposed.
func (c *conn) awaitTurn() error {
	c.control.Wait()
	pause := c.session.ThrottlePause()
	if pause <= 0 {
		return nil
	}
	if err := c.toUpstream.Flush(); err != nil {
		return err
	}
	c.busy.Store(true)
	defer c.busy.Store(false)
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-c.ctx.Done():
	}
	return nil
}

// handle takes one request on its way. The frame lives until the next read.
func (c *conn) handle(frame []byte) error {
	if c.ending.stopped.Load() {
		return c.ending.reason()
	}
	if err := c.pin(); err != nil {
		return err
	}
	c.handling = handling{size: len(frame), started: c.server.clock()}
	if c.login.Load().ExpectsRawToken() {
		return c.serveBareToken(frame)
	}
	header, err := wire.ParseHeader(frame)
	if err != nil {
		return event.Fail(event.BadRequest, fmt.Errorf("request header: %w", err))
	}
	c.session.SetClientID(&header)
	if err := c.server.table.CheckHeader(&header, len(frame)); err != nil {
		return err
	}
	if c.partOfLogin(header.Key) {
		return c.serveLogin(frame)
	}
	if err := c.pass(); err != nil {
		return err
	}
	if forwarded, err := c.session.Forward(c.ctx, c.tenant.Load(), &header, frame, c.toUpstream); forwarded || err != nil {
		return err
	}
	return c.startControl(header.Key, frame)
}

// Enqueue is part of api.Link.
func (c *conn) Enqueue(frame []byte, f api.Forwarded) error {
	c.correlation++
	wire.SetRequestCorrelation(frame, c.correlation)
	return c.queue.push(&entry{
		correlation: c.correlation, Forwarded: f, size: c.handling.size, started: c.handling.started, sent: c.server.clock(),
	}, c.toUpstream.Flush)
}

// startControl hands a request to the control lane's goroutine.
func (c *conn) startControl(key int16, frame []byte) error {
	if err := c.toUpstream.Flush(); err != nil {
		return err
	}
	// The request loop is about to read on, so the handler needs a copy. A Produce may be too large for that, and is
	// waited for instead. Either is encoded once more.
	borrowed := kmsg.Key(key) == kmsg.Produce
	if !borrowed {
		if err := c.Charge(len(frame)); err != nil {
			return err
		}
		frame = bytes.Clone(frame)
	}
	c.busy.Store(true)
	c.control.Go(func() {
		defer c.busy.Store(false)
		defer c.discharge()
		if err := c.protect(func() error { return c.serveControl(frame) }); err != nil {
			c.stop(err)
		}
	})
	if borrowed {
		c.control.Wait()
	}
	return nil
}
