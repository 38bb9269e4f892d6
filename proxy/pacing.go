package proxy

import "time"

// pacedHead is how much of a request is read before it waits for a rate. It fits the connection's own buffer.
const pacedHead = 512

// pace holds the next request, of size bytes, to the namespace's rates. It waits in the socket, and so takes no buffer.
func (c *conn) pace(size int) error {
	if err := c.useLiveGeneration(); err != nil {
		return err
	}
	ns := c.namespace.Load()
	if ns == nil || !ns.HasRates() {
		return nil
	}
	head, err := c.requests.Peek(min(size, pacedHead))
	if err != nil {
		return err
	}
	return c.session.Pace(ns, head, size, c.queue.length() > 0)
}

// Pause waits for a rate quota, and fails if the connection has been stopped by then. It is part of api.Conn.
func (c *conn) Pause(pause time.Duration) error {
	if err := c.toUpstream.Flush(); err != nil {
		return err
	}
	c.busy.Store(true)
	defer c.busy.Store(false)
	select {
	case <-time.After(pause):
	case <-c.ctx.Done():
	}
	if c.closeState.stopped.Load() {
		return c.closeState.reason()
	}
	return nil
}

// paceReply holds the next reply, of size bytes, to the namespace's fetch rate. It too waits in the socket.
func (r *replyLoop) paceReply(e *pendingReply, size int) error {
	pause := r.session.PaceReply(&e.Forwarded, size, e.call != nil)
	if pause == 0 {
		return nil
	}
	if err := r.out.Flush(); err != nil {
		return err
	}
	select {
	case <-time.After(pause):
		return nil
	case <-r.ctx.Done():
		return r.closeState.reason()
	}
}
