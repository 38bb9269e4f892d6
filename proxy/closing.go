package proxy

import (
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

const (
	// lingerFor is how long the rest of a connection is waited for once its client has stopped sending.
	lingerFor = 3 * time.Second
	// finishFor is how long replies that are due are waited for when the gateway ends a connection.
	finishFor = 30 * time.Second
	// hangUpFor is how long a client gets to read its last replies and close.
	hangUpFor = time.Second
)

// ending is why and how far a connection is closing. Any goroutine may use it.
type ending struct {
	stopped atomic.Bool // no more requests are handled

	mu      sync.Mutex
	first   error
	dialled net.Conn // the upstream TCP socket, under any TLS
	hungUp  bool     // the read deadline is discardInput's, and stays
}

func (e *ending) reason() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.first
}

// because keeps the first reason: the later ones follow from it.
func (c *conn) because(err error) {
	if failed, ok := errors.AsType[*wire.SocketError](err); ok && reasonOf(err) == event.InternalError {
		if failed.Socket == c.upstream.Load() {
			err = event.Fail(event.UpstreamClosed, err)
		} else {
			err = event.Fail(event.ClientClosed, err)
		}
	}
	c.ending.mu.Lock()
	defer c.ending.mu.Unlock()
	if c.ending.first == nil {
		c.ending.first = err
	}
}

func reasonOf(err error) event.Reason {
	if failure, ok := errors.AsType[*event.Failure](err); ok {
		return failure.Reason
	}
	return event.InternalError
}

// stopAfter ends the request loop once grace has passed. Replies that are due still go out.
func (c *conn) stopAfter(grace time.Duration, err error) {
	c.because(err)
	c.ending.mu.Lock()
	defer c.ending.mu.Unlock()
	if !c.ending.hungUp {
		_ = c.accepted.SetReadDeadline(time.Now().Add(grace)) // it fails only on a socket that is closed already
	}
}

// stop is stopAfter at once, also for requests that have been read.
func (c *conn) stop(err error) {
	c.because(err)
	c.ending.stopped.Store(true)
	c.stopAfter(0, err)
}

// abort ends everything that the connection waits for. It does not wait itself.
func (c *conn) abort(err error) {
	c.dropUpstream(err)
	_ = c.accepted.Close() // closing twice is harmless
}

// dropUpstream ends everything but a write to the client.
func (c *conn) dropUpstream(err error) {
	c.stop(err)
	c.cancel()
	c.holder.Close()
	c.queue.close()
	c.ending.mu.Lock()
	dialled := c.ending.dialled
	c.ending.mu.Unlock()
	if dialled != nil {
		_ = dialled.Close() // closing twice is harmless
	}
}

func (c *conn) evict() {
	c.abort(event.Fail(event.MemoryPressure, errors.New("it held buffers and made least progress while others waited for limits.buffer_memory")))
}

// close runs when the request loop has ended. It delivers what is due in both directions, within a time limit.
func (c *conn) close(err error) {
	c.because(err)
	limit := finishFor
	switch reasonOf(c.ending.reason()) {
	case event.ClientClosed, event.UpstreamClosed:
		limit = lingerFor
	case event.Shutdown:
		limit = c.server.live.Load().snapshot.Limits.DrainTimeout
	default:
	}
	timer := time.AfterFunc(limit, func() { c.abort(err) })
	if c.opened.Load() {
		_ = c.toUpstream.Flush() // a broker that is gone takes nothing more
		c.requests.Close()
		c.control.Wait()
		_ = c.queue.awaitEmpty() // likewise
		timer.Reset(lingerFor)
		c.hangUp()
		c.replyLoop.Wait()
	}
	timer.Stop()
	c.abort(err)
	c.replyLoop.Wait()
	c.forget()
}

// hangUp tells both peers that nothing more comes, and lets the client finish. Closing a socket that has unread
// bytes resets it, and the peer then loses what it has not read yet.
func (c *conn) hangUp() {
	closeWrite(c.client.Conn())
	if upstream := c.upstream.Load(); upstream != nil {
		if _, ok := upstream.Conn().(halfCloser); ok {
			closeWrite(upstream.Conn())
		} else {
			// An embedder's connection may have no other way to say so. The reply loop has left nothing unread.
			_ = upstream.Conn().Close()
		}
	}
	c.discardInput()
}

func (c *conn) discardInput() {
	c.ending.mu.Lock()
	c.ending.hungUp = true
	c.ending.mu.Unlock()
	_ = c.accepted.SetReadDeadline(time.Now().Add(hangUpFor))
	_, _ = io.Copy(io.Discard, c.accepted) // it ends at the deadline, if not before
}

// reset is the nearest that an accepted connection comes to a refused one. After an orderly close before the first
// reply, franz-go suspects its TLS settings and fails the records that it has buffered.
func (c *conn) reset(err error) {
	_ = c.accepted.SetReadDeadline(time.Now().Add(hangUpFor))
	_, _ = c.accepted.Read(make([]byte, 1)) // only so that the client's dial has ended
	if tcp, ok := c.accepted.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // it fails only on a socket that is closed already
	}
	c.abort(err)
}

type halfCloser interface{ CloseWrite() error }

func closeWrite(socket net.Conn) {
	if half, ok := socket.(halfCloser); ok {
		_ = half.CloseWrite() // a peer that is gone need not be told
	}
}

// protect runs work so that a bug ends one connection and not the process.
func (c *conn) protect(work func() error) (err error) {
	debug.SetPanicOnFault(true) // buffers are mapped memory
	defer func() {
		if cause := recover(); cause != nil {
			err = event.Fail(event.InternalError, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			c.abort(err)
		}
	}()
	return work()
}
