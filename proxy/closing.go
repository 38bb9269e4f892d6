package proxy

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

const (
	// lingerTimeout is how long the rest of a connection is waited for once one peer has stopped sending.
	lingerTimeout = 3 * time.Second
	// finishTimeout is how long outstanding replies are waited for when the gateway ends a connection.
	finishTimeout = 30 * time.Second
	// clientCloseTimeout is how long a client gets to read its last replies and close.
	clientCloseTimeout = time.Second
)

// closeState records why a connection is closing and how far that has got. Any goroutine may use it.
type closeState struct {
	stopped  atomic.Bool // no more requests are handled
	answered atomic.Bool // the client has had a reply other than ApiVersions

	mu          sync.Mutex
	cause       error    // the reason for closing
	upstreamTCP net.Conn // the upstream TCP socket, under any TLS
	discarding  bool     // holdReadDeadline has set the read deadline, which must not be changed
}

// reason returns why the connection is closing, or nil if it is not.
func (e *closeState) reason() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.cause
}

// setCloseReason records err unless there is a reason already: later errors follow from the first. A bare socket error
// is put down to the peer whose socket it is.
func (c *conn) setCloseReason(err error) {
	if failed, ok := errors.AsType[*wire.SocketError](err); ok && reasonOf(err) == event.InternalError {
		if failed.Socket == c.upstream.Load() {
			err = event.Fail(event.UpstreamClosed, err)
		} else {
			err = event.Fail(event.ClientClosed, err)
		}
	}
	c.closeState.mu.Lock()
	defer c.closeState.mu.Unlock()
	if c.closeState.cause == nil {
		c.closeState.cause = err
	}
}

// reasonOf returns the close reason in err. An error that has none is a bug in the gateway.
func reasonOf(err error) event.Reason {
	if failure, ok := errors.AsType[*event.Failure](err); ok {
		return failure.Reason
	}
	return event.InternalError
}

// stopAfter ends the request loop once grace has passed. Outstanding replies still go out.
func (c *conn) stopAfter(grace time.Duration, err error) {
	c.setCloseReason(err)
	c.closeState.mu.Lock()
	defer c.closeState.mu.Unlock()
	if !c.closeState.discarding {
		_ = c.clientTCP.SetReadDeadline(time.Now().Add(grace)) // it fails only on a socket that is closed already
	}
}

// stop ends the request loop at once: even requests that have been read are not handled. Outstanding replies still go
// out.
func (c *conn) stop(err error) {
	c.setCloseReason(err)
	c.closeState.stopped.Store(true)
	c.stopAfter(0, err)
}

// abort closes both sockets and interrupts every wait of the connection. It does not block.
func (c *conn) abort(err error) {
	c.dropUpstream(err)
	_ = c.clientTCP.Close() // closing twice is harmless
}

// dropUpstream is abort, except that the client's socket stays open so that a write to it can finish.
func (c *conn) dropUpstream(err error) {
	c.stop(err)
	c.cancel()
	c.account.Close()
	c.queue.close()
	c.closeState.mu.Lock()
	dialled := c.closeState.upstreamTCP
	c.closeState.mu.Unlock()
	if dialled != nil {
		_ = dialled.Close() // closing twice is harmless
	}
}

// evict is called by the memory budget when it needs this connection's buffers for others.
func (c *conn) evict() {
	c.abort(event.Fail(event.MemoryPressure, errors.New("it held buffers and made least progress while others waited for limits.buffer_memory")))
}

// close runs when the request loop has ended. It delivers outstanding requests and replies, within a time limit, and
// then releases the connection.
func (c *conn) close(err error) {
	c.setCloseReason(err)
	limit := finishTimeout
	switch reasonOf(c.closeState.reason()) {
	case event.ClientClosed, event.UpstreamClosed:
		limit = lingerTimeout
	case event.Shutdown:
		limit = c.server.live.Load().snapshot.Limits.DrainTimeout
	default:
	}
	timer := time.AfterFunc(limit, func() { c.abort(err) })
	if c.opened.Load() {
		_ = c.toUpstream.Flush() // it fails only if the broker is gone, and then nothing can be done
		c.requests.Close()
		c.control.Wait()
		_ = c.queue.awaitEmpty() // the same holds here
		timer.Reset(lingerTimeout)
		c.halfClose()
		c.replyLoop.Wait()
	}
	timer.Stop()
	if c.endsByReset() && c.account.BytesMoved() == 0 {
		c.holdReadDeadline(clientCloseTimeout)
		_, _ = c.clientTCP.Read(make([]byte, 1)) // wait for the client's first byte, so that its dial has returned
	}
	c.abort(err)
	c.replyLoop.Wait()
	c.deregister()
}

// halfClose tells both peers that nothing more comes, and lets the client finish. A full close of a socket that has
// unread bytes resets it, and the peer then loses what it has not read yet.
func (c *conn) halfClose() {
	if upstream := c.upstream.Load(); upstream != nil {
		if _, ok := upstream.Conn().(halfCloser); ok {
			closeWrite(upstream.Conn())
		} else {
			// An embedder's connection may have no other way to say so. The reply loop has left nothing unread.
			_ = upstream.Conn().Close()
		}
	}
	if !c.endsByReset() {
		closeWrite(c.client.Conn())
		c.discardInput(clientCloseTimeout)
	}
}

// holdReadDeadline sets a read deadline on the client's socket that stopAfter does not change.
func (c *conn) holdReadDeadline(after time.Duration) {
	c.closeState.mu.Lock()
	defer c.closeState.mu.Unlock()
	c.closeState.discarding = true
	_ = c.clientTCP.SetReadDeadline(time.Now().Add(after)) // it fails only on a socket that is closed already
}

// discardInput reads and drops what the client sends, until it closes or limit has passed.
func (c *conn) discardInput(limit time.Duration) (closed bool) {
	c.holdReadDeadline(limit)
	_, err := io.Copy(io.Discard, c.clientTCP)
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// resetOnClose chooses whether closing a client's socket sends a TCP reset, even if the process is killed.
//
// It does until the client has had an answer. To a client a reset is most like a refused connection. After an orderly
// close at that stage, franz-go suspects its TLS or SASL settings and fails the records that it has buffered.
func resetOnClose(socket net.Conn, reset bool) {
	seconds := -1 // the system's default
	if reset {
		seconds = 0
	}
	if tcp, ok := socket.(*net.TCPConn); ok {
		_ = tcp.SetLinger(seconds) // it fails only on a socket that is closed already
	}
}

// noteAnswer records that the client gets a whole reply. Both loops call it.
func (c *conn) noteAnswer(key int16) {
	if !c.closeState.answered.Load() && kmsg.Key(key) != kmsg.ApiVersions {
		c.closeState.answered.Store(true)
		resetOnClose(c.clientTCP, false)
	}
}

// endsByReset reports whether the connection closes before its first answer, for a reason that the client should meet
// by trying again.
func (c *conn) endsByReset() bool {
	switch reasonOf(c.closeState.reason()) {
	case event.UpstreamUnreachable, event.UpstreamClosed, event.Shutdown, event.ConfigChanged, event.LookupFailed,
		event.TooManyConnections:
		return !c.closeState.answered.Load()
	default:
		return false
	}
}

type halfCloser interface{ CloseWrite() error }

// closeWrite ends the sending half of a socket, if it can be closed alone.
func closeWrite(socket net.Conn) {
	if half, ok := socket.(halfCloser); ok {
		_ = half.CloseWrite() // a peer that is gone need not be told
	}
}

// recoverPanics runs work, and turns a panic into an error, so that a bug ends one connection and not the process.
func (c *conn) recoverPanics(work func() error) (err error) {
	debug.SetPanicOnFault(true) // buffers are mmapped, so using a freed one is a fault
	defer func() {
		if cause := recover(); cause != nil {
			err = event.Fail(event.InternalError, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			c.abort(err)
		}
	}()
	return work()
}
