package proxy

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// unchargedBytes is how much memory a control request may use without charging the budget, so that heartbeats and
// commits never wait for memory and are never evicted for using it.
const unchargedBytes = 16 << 10

// pendingCall is a request to the broker whose reply a handler waits for.
type pendingCall struct {
	done  chan struct{}
	room  []byte // empty; the reply is read into it if it fits
	frame []byte // nil if the upstream connection ended first
}

// serveControl handles one control-lane request and answers the client.
func (c *conn) serveControl(frame []byte) error {
	header, _ := wire.ParseHeader(frame) // the request loop has parsed it
	reply, err := c.session.Serve(c.ctx, c.namespace.Load(), &header, frame)
	if err != nil {
		c.setCloseReason(err)
	}
	return errors.Join(err, c.answer(&header, reply))
}

// answer writes a reply, if there is one, once all earlier ones have been written.
func (c *conn) answer(header *wire.Header, reply kmsg.Response) error {
	request := event.Request{Key: header.Key, In: c.current.size, Upstream: c.current.upstream}
	if reply == nil {
		c.count(request)
		return nil
	}
	frame, err := api.EncodeReply(header.CorrelationID, reply, c.current.replied)
	if err != nil {
		return err
	}
	request.Out, request.Gateway = len(frame), c.server.uptime()-c.current.started-c.current.upstream
	if err := c.queue.awaitEmpty(); err != nil {
		return err
	}
	c.count(request)
	c.noteAnswer(header.Key)
	return c.client.Send(frame)
}

// Call sends a request on the connection's own upstream connection, and waits for the reply. It is part of api.Conn.
func (c *conn) Call(request kmsg.Request) (kmsg.Response, error) {
	frame, err := c.callForFrame(request, nil)
	if frame == nil {
		return nil, err
	}
	return c.decodeReply(request, frame)
}

// callForFrame is Call without the decoding. The frame is in room, an empty slice, if it fits there.
func (c *conn) callForFrame(request kmsg.Request, room []byte) ([]byte, error) {
	if reply := c.current.reply; reply != nil {
		c.current.reply = nil
		return reply, nil
	}
	if err := c.Charge(c.current.size); err != nil {
		return nil, err
	}
	produce, isProduce := request.(*kmsg.ProduceRequest)
	replyIsDue := !isProduce || produce.Acks != 0
	correlation := c.nextCorrelation(replyIsDue)
	frame, err := api.EncodeRequest(correlation, &c.session.Client.ID, request, c.current.size)
	if err != nil {
		return nil, err
	}
	if !replyIsDue {
		return nil, c.upstream.Load().Send(frame)
	}

	waiting, sent := &pendingCall{done: make(chan struct{}), room: room}, c.server.uptime()
	forwarded := api.Forwarded{Namespace: c.namespace.Load(), Key: request.Key()}
	if err := c.queue.push(&pendingReply{correlation: correlation, call: waiting, Forwarded: forwarded}, func() error { return nil }); err != nil {
		return nil, err
	}
	// Wait for the reply loop even if the write fails: it may still read a reply that says why the broker closed.
	err = c.upstream.Load().Send(frame)
	<-waiting.done
	c.current.upstream += c.server.uptime() - sent
	if waiting.frame == nil {
		return nil, errors.Join(errQueueClosed, err)
	}
	return waiting.frame, nil
}

func (c *conn) decodeReply(request kmsg.Request, frame []byte) (kmsg.Response, error) {
	c.current.replied = len(frame)
	reply := request.ResponseKind()
	if err := api.DecodeReply(frame, reply); err != nil {
		return nil, err
	}
	return reply, nil
}

// AwaitReplies waits until the client has been sent every earlier reply. It is part of api.Conn.
func (c *conn) AwaitReplies() {
	_ = c.queue.awaitEmpty() // on a connection that has ended, the next Call fails
}

// Charge counts memory that the current request uses, and may wait for the budget. It is part of api.Conn.
func (c *conn) Charge(bytes int) error {
	return c.charge(bytes, wire.RequestPriority(c.current.used+bytes))
}

// charge adds to the memory that the current request uses, and charges the budget for what exceeds unchargedBytes.
func (c *conn) charge(bytes int, priority wire.Priority) error {
	h := &c.current
	h.used += bytes
	if due := h.used - unchargedBytes - h.charged; due > 0 {
		if err := c.account.Charge(due, priority); err != nil {
			return err
		}
		h.charged += due
	}
	return nil
}

// tryCharge is charge for a reply's memory, except that it does nothing and returns false where it would have to wait.
func (c *conn) tryCharge(bytes int) bool {
	h := &c.current
	if due := h.used + bytes - unchargedBytes - h.charged; due > 0 {
		taken := c.account.TryCharge(due, wire.ReplyPriority(bytes))
		if !taken {
			return false
		}
		h.charged += due
	}
	h.used += bytes
	return true
}

// chargeExactly raises or lowers the memory that the current request uses, for a reply.
func (c *conn) chargeExactly(bytes int) error {
	c.releaseAbove(bytes)
	return c.charge(bytes-c.current.used, wire.ReplyPriority(bytes))
}

// releaseAbove lowers the memory that the current request uses to at most bytes, and gives the rest back to the budget.
func (c *conn) releaseAbove(bytes int) {
	h := &c.current
	h.used = min(h.used, bytes)
	if spare := h.charged - max(h.used-unchargedBytes, 0); spare > 0 {
		c.account.Release(spare)
		h.charged -= spare
	}
}

// releaseCharged gives back to the budget all that the current request was charged.
func (c *conn) releaseCharged() { c.releaseAbove(0) }

// LookupFailed logs a failed look-up, unless the connection was aborted and so caused it. It is part of api.Conn.
func (c *conn) LookupFailed(err error) {
	if c.ctx.Err() == nil {
		c.server.events.warn("a look-up failed, so the client is told to try again", c.session.Client, err)
	}
}

// AuditSkipped logs a failed look-up that changes nothing for the client. It is part of api.Conn.
func (c *conn) AuditSkipped(err error) {
	c.server.events.warn("a look-up failed, so an audited rule lets records pass unjudged", c.session.Client, err)
}

// count meters a request that the control lane or the login has answered.
func (c *conn) count(request event.Request) {
	c.traffic().Request(request)
	c.session.Transferred(request.Key, request.In, request.Out)
}
