package proxy

import (
	"bytes"
	"time"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// maxInPlaceReply is the size of the largest reply that is mapped in place.
const maxInPlaceReply = 64 << 10

// sendInPlace forwards a control request that its editor has passed. Like the control lane, it keeps the next request
// waiting until the reply is done, and the reply loop is the handler meanwhile.
func (c *conn) sendInPlace(header *wire.Header, frame []byte, editor *api.Editor) error {
	c.sending.Add(1)
	defer c.sending.Done()
	c.control.Add(1)
	f := api.Forwarded{Namespace: c.namespace.Load(), Key: header.Key, Version: header.Version, CorrelationID: header.CorrelationID, Editor: editor}
	if err := c.Enqueue(frame, f); err != nil {
		c.control.Done()
		return err
	}
	editor.Emit(c.toUpstream)
	return c.toUpstream.Flush()
}

// replyInPlace passes the reply to a request of sendInPlace. If the reply needs more than that, the control lane takes
// the request over as if it had sent it. So it does when memory is short, since it has unchargedBytes of its own.
func (r *replyLoop) replyInPlace(e *pendingReply, size int, arrived time.Duration) error {
	r.sending.Wait()
	if size <= maxInPlaceReply && r.in.HasRoomForReply(size) {
		frame, err := r.in.Peek(size)
		if err != nil {
			return err
		}
		if e.Editor.EditReply(frame) {
			r.in.Discard(size)
			wire.SetReplyCorrelation(frame, e.CorrelationID)
			err = r.finish(e, e.Editor.Emit(r.out), arrived)
			e.Editor.Release()
			r.control.Done()
			return err
		}
	}
	reply, err := r.takeForHandler(size, nil)
	if err != nil {
		return err
	}
	r.current.reply, r.current.upstream = reply, arrived-e.sent
	r.goControl(bytes.Clone(e.Editor.Request()))
	e.Editor.Release()
	r.control.Done()
	return nil
}
