package proxy

import (
	"errors"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// replies is the reply loop. It reads the broker even when nothing is due, so that a close is seen at once.
type replies struct {
	*conn
	in  *wire.Reader
	out *wire.Writer
}

func (c *conn) startReplies(upstream *wire.Socket) {
	out := wire.NewWriter(c.client)
	r := &replies{conn: c, in: wire.NewReplyReader(upstream, out), out: out}
	c.replyLoop.Add(1)
	c.startLoop(r.in, r.next, r.end)
}

func (r *replies) end(err error) {
	defer r.replyLoop.Done()
	err = framingFailure(err, event.BadReply, "limits.max_reply")
	r.stop(err)
	_ = r.out.Flush() // the replies before the failure are good, if the client is there to take them
	r.in.Close()
	r.dropUpstream(err)
	r.queue.failCalls()
}

func (r *replies) next() error {
	size, err := r.in.Next(wire.MinReply, math.MaxInt32-4)
	if err != nil {
		return err
	}
	head, err := r.in.Peek(4 + wire.MinReply)
	if err != nil {
		return err
	}
	var e entry
	if r.queue.peek(&e) == 0 || wire.ReplyCorrelation(head) != e.correlation {
		return event.Fail(event.BadReply, errors.New("the broker sent a reply that is not the one due"))
	}
	streamed := e.call == nil && kmsg.Key(e.Key) == kmsg.Fetch
	if limit := r.server.live.Load().snapshot.Limits.MaxReply; !streamed && size > limit {
		return fmt.Errorf("%w: a reply of %d bytes, and the limit is %d", wire.ErrTooLarge, size, limit)
	}
	if e.call != nil {
		return r.handOver(e.call, size)
	}

	arrived := r.server.clock()
	sent, err := r.session.Reply(&e.Forwarded, r.in, size, r.out)
	if err != nil {
		return err
	}
	e.Namespace.Traffic().Request(event.Request{Key: e.Key, In: e.size, Out: sent, Gateway: e.sent - e.started, Upstream: arrived - e.sent})
	// An empty queue tells the handler that it may write to the client.
	if r.queue.length() == 1 {
		err = r.out.Flush()
	}
	r.queue.pop()
	return err
}

// handOver gives a reply to the handler, which is waiting and so leaves its account to the reply loop.
func (r *replies) handOver(waiting *call, size int) error {
	if err := r.out.Flush(); err != nil {
		return err
	}
	if err := r.charge(2*size, wire.ReplyPriority(2*size)); err != nil { // it is encoded once more
		return err
	}
	frame := make([]byte, size)
	if err := r.in.ReadFull(frame); err != nil {
		return err
	}
	r.queue.pop()
	waiting.frame = frame
	close(waiting.done)
	return nil
}
