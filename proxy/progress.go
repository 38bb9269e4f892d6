package proxy

import (
	"errors"
	"time"

	"github.com/topicwarden/topicwarden/internal/event"
)

// frameTimeout is how long a client may send nothing in the middle of a frame.
const frameTimeout = 30 * time.Second

// progress is a connection's count of bytes moved, and when that last changed. Only the server's periodic check uses
// it.
type progress struct {
	moved int64
	since time.Duration
}

// checkProgress closes a connection that is idle or stuck. One that waits for the broker is neither, however long
// that takes: a JoinGroup can be silent for minutes.
func (c *conn) checkProgress(now, idleTimeout time.Duration) {
	if moved := c.account.BytesMoved(); moved != c.progress.moved {
		c.progress = progress{moved, now}
		return
	}
	quiet := now - c.progress.since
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
	case c.busy.Load() || c.queue.length() > 0 || c.account.Waiting():
	case upstream != nil && upstream.Writing():
		c.abort(event.Fail(event.Stalled, errors.New("the broker does not read its requests")))
	case opened:
		c.stop(event.Fail(event.Idle, nil))
	default:
		c.abort(event.Fail(event.Idle, nil))
	}
}
