package proxy

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// replyLoop passes the broker's replies to the client. It reads the broker even when no reply is pending, so that a
// close is seen at once.
type replyLoop struct {
	*conn
	in  *wire.Reader
	out *wire.Writer
}

func (c *conn) startReplies(upstream *wire.Socket) {
	out := wire.NewWriter(c.client)
	r := &replyLoop{conn: c, in: wire.NewReplyReader(upstream, out), out: out}
	c.replyLoop.Add(1)
	c.startLoop(r.in, r.next, r.end)
}

// end runs when the reply loop stops. It flushes the replies that were complete, and shuts down the upstream side.
func (r *replyLoop) end(err error) {
	defer r.replyLoop.Done()
	err = framingFailure(err, event.BadReply, "limits.max_reply")
	r.stop(err)
	_ = r.out.Flush() // the replies before the failure are good, if the client is there to take them
	r.in.Close()
	r.dropUpstream(err)
	r.queue.eachLeft(func(e *pendingReply) {
		if e.call != nil {
			close(e.call.done)
		} else if e.Editor != nil {
			r.sending.Wait()
			r.releaseCharged()
			r.control.Done()
		}
	})
}

// next reads one reply, and sends it to the client or gives it to the handler that waits for it.
func (r *replyLoop) next() error {
	size, err := r.in.Next(wire.MinReply, math.MaxInt32-4)
	if err != nil {
		return err
	}
	head, err := r.in.Peek(4 + wire.MinReply)
	if err != nil {
		return err
	}
	var e pendingReply
	correlation := wire.ReplyCorrelation(head)
	unwanted := correlation%2 != 0 && r.sentWithoutAcks.Load() // see nextCorrelation
	if !unwanted && (r.queue.peek(&e) == 0 || correlation != e.correlation) {
		return event.Fail(event.BadReply, errors.New("the broker sent a reply that is not the one due"))
	}
	streamed := e.call == nil && kmsg.Key(e.Key) == kmsg.Fetch
	if limit := r.server.live.Load().snapshot.Limits.MaxReply; !streamed && size > limit {
		return fmt.Errorf("%w: a reply of %d bytes, and the limit is %d", wire.ErrTooLarge, size, limit)
	}
	if unwanted {
		return r.discard(size)
	}
	arrived := r.server.uptime()
	if err := r.paceReply(&e, size); err != nil {
		return err
	}
	if e.call != nil {
		return r.deliverToHandler(e.call, size)
	}
	if e.Editor != nil {
		return r.replyInPlace(&e, size, arrived)
	}
	sent, err := r.session.Reply(&e.Forwarded, r.in, size, r.out)
	if err != nil {
		return err
	}
	return r.finish(&e, sent, arrived)
}

// finish counts a reply of sent bytes that has been queued for the client, and takes its request off the queue.
func (r *replyLoop) finish(e *pendingReply, sent int, arrived time.Duration) (err error) {
	r.noteAnswer(e.Key)
	r.session.Transferred(e.Key, e.size, sent)
	e.Namespace.Traffic().Request(event.Request{Key: e.Key, In: e.size, Out: sent, Gateway: e.sent - e.started, Upstream: arrived - e.sent})
	// An empty queue tells the handler that it may write to the client.
	if r.queue.length() == 1 {
		err = r.out.Flush()
	}
	r.queue.pop()
	return err
}

// discard drops a reply that no client waits for.
func (r *replyLoop) discard(size int) error {
	if _, err := r.in.Peek(size); err != nil {
		return err
	}
	r.in.Discard(size)
	return nil
}

// deliverToHandler wakes the handler that waits for a reply.
func (r *replyLoop) deliverToHandler(waiting *pendingCall, size int) (err error) {
	if waiting.frame, err = r.takeForHandler(size, waiting.room); err == nil {
		close(waiting.done)
	}
	return err
}

// takeForHandler reads a whole reply, into room if it fits, and takes its request off the queue. It charges the memory to
// the handler's current request, which is safe because nothing else is handled until then.
func (r *replyLoop) takeForHandler(size int, room []byte) ([]byte, error) {
	if err := r.out.Flush(); err != nil {
		return nil, err
	}
	if err := r.charge(2*size, wire.ReplyPriority(2*size)); err != nil { // twice, since the handler encodes it again
		return nil, err
	}
	frame := slices.Grow(room, size)[:size]
	if err := r.in.ReadFull(frame); err != nil {
		return nil, err
	}
	r.queue.pop()
	return frame, nil
}
