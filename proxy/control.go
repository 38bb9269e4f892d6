package proxy

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// allowance is what a control request may hold without the budget, so that heartbeats and commits never wait for
// memory and are never closed for holding it.
const allowance = 16 << 10

// call is a request whose reply a handler waits for.
type call struct {
	done  chan struct{}
	frame []byte // nil if the upstream connection ended first
}

func (c *conn) serveControl(frame []byte) error {
	header, _ := wire.ParseHeader(frame) // the request loop has parsed it
	reply, err := c.session.Serve(c.ctx, c.tenant.Load(), &header, frame)
	if err != nil {
		c.because(err)
	}
	return errors.Join(err, c.answer(&header, reply))
}

// answer writes a reply, if there is one, once all earlier ones have been written.
func (c *conn) answer(header *wire.Header, reply kmsg.Response) error {
	request := event.Request{Key: header.Key, In: c.handling.size, Upstream: c.handling.upstream}
	if reply == nil {
		c.traffic().Request(request)
		return nil
	}
	frame, err := api.EncodeReply(header.CorrelationID, reply, c.handling.replied)
	if err != nil {
		return err
	}
	request.Out, request.Gateway = len(frame), c.server.clock()-c.handling.started-c.handling.upstream
	if err := c.queue.awaitEmpty(); err != nil {
		return err
	}
	c.traffic().Request(request)
	return c.client.Send(frame)
}

// Call is part of api.Link.
func (c *conn) Call(request kmsg.Request) (kmsg.Response, error) {
	if err := c.Charge(c.handling.size); err != nil {
		return nil, err
	}
	c.correlation++
	frame, err := api.EncodeRequest(c.correlation, &c.session.Client.ID, request, c.handling.size)
	if err != nil {
		return nil, err
	}
	if produce, ok := request.(*kmsg.ProduceRequest); ok && produce.Acks == 0 {
		return nil, c.upstream.Load().Send(frame)
	}

	waiting, sent := &call{done: make(chan struct{})}, c.server.clock()
	if err := c.queue.push(&entry{correlation: c.correlation, call: waiting}, func() error { return nil }); err != nil {
		return nil, err
	}
	// Even if the write fails the reply loop has the last word: it may yet read why the broker closed.
	err = c.upstream.Load().Send(frame)
	<-waiting.done
	c.handling.upstream += c.server.clock() - sent
	if waiting.frame == nil {
		return nil, errors.Join(errQueueClosed, err)
	}
	c.handling.replied = len(waiting.frame)
	reply := request.ResponseKind()
	if err := api.DecodeReply(waiting.frame, reply); err != nil {
		return nil, err
	}
	return reply, nil
}

// Charge is part of api.Link.
func (c *conn) Charge(bytes int) error {
	return c.charge(bytes, wire.RequestPriority(c.handling.used+bytes))
}

func (c *conn) charge(bytes int, claim wire.Priority) error {
	h := &c.handling
	h.used += bytes
	if due := h.used - allowance - h.charged; due > 0 {
		if err := c.holder.Charge(due, claim); err != nil {
			return err
		}
		h.charged += due
	}
	return nil
}

func (c *conn) discharge() {
	if c.handling.charged > 0 {
		c.holder.Release(c.handling.charged)
	}
	c.handling.used, c.handling.charged = 0, 0
}

// LookupFailed is part of api.Link.
func (c *conn) LookupFailed(err error) {
	if c.ctx.Err() == nil {
		c.server.journal.trouble("a look-up failed, so the client is told to try again", c.session.Client, err)
	}
}
