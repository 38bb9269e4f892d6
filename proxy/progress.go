package proxy

import (
	"errors"
	"time"

	"github.com/topicwarden/topicwarden/internal/event"
)

// frameTimeout is how long a client may stand still in the middle of a frame.
const frameTimeout = 30 * time.Second

// watch is when a connection last moved a byte. Only the server's periodic check uses it.
type watch struct {
	moved int64
	since time.Duration
}

// checkProgress closes a connection that is idle or stuck. One that waits for the broker is neither, however long
// that takes: a JoinGroup can be silent for minutes.
func (c *conn) checkProgress(now, idleTimeout time.Duration) {
	if moved := c.holder.BytesMoved(); moved != c.watch.moved {
		c.watch = watch{moved, now}
		return
	}
	quiet := now - c.watch.since
	if quiet < min(idleTimeout, frameTimeout) {
		return
	}
	opened, upstream := c.opened.Load(), c.upstream.Load()
	switch {
	case opened && c.requests.MidFrame():
		c.stop(event.Fail(event.Stalled, errors.New("the client stopped in the middle of a frame")))
	case quiet < idleTimeout:
	case opened && c.client.Writing():
		c.abort(event.Fail(event.Stalled, errors.New("the client does not read its replies")))
	case c.busy.Load() || c.queue.length() > 0 || c.holder.Waiting():
	case upstream != nil && upstream.Writing():
		c.abort(event.Fail(event.Stalled, errors.New("the broker does not read its requests")))
	case opened:
		c.stop(event.Fail(event.Idle, nil))
	default:
		c.abort(event.Fail(event.Idle, nil))
	}
}
