//go:build chaos && linux

package chaos

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// interrupter cuts connections in the middle of what they read or write.
type interrupter struct{ reads, writes atomic.Int32 } // cuts that are due

// cutFrom is the least that is cut: more than a length, and more than a heartbeat.
const cutFrom = 100

func (k *interrupter) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &cutConn{conn, k}, nil
}

// relay forwards connections from one address to another, and cuts them when that is due.
func (k *interrupter) relay(t *testing.T, from, to string) {
	serve(t, from, func(near *net.TCPConn) {
		far, err := k.dial(context.Background(), "tcp", to)
		if err != nil {
			return
		}
		defer far.Close()
		go func() {
			_, _ = io.Copy(far, near) // when one direction ends, both do
			_ = far.Close()
		}()
		_, _ = io.Copy(near, far)
	})
}

type cutConn struct {
	net.Conn
	interrupter *interrupter
}

func (c *cutConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if n >= cutFrom && decrementIfPositive(&c.interrupter.reads) {
		return n / 2, c.Close()
	}
	return n, err
}

func (c *cutConn) Write(b []byte) (int, error) {
	if len(b) < cutFrom || !decrementIfPositive(&c.interrupter.writes) {
		return c.Conn.Write(b)
	}
	n, _ := c.Conn.Write(b[:len(b)/2]) // the next write fails in any case
	_ = c.Close()
	rest, err := c.Conn.Write(b[n:])
	return n + rest, err
}

func decrementIfPositive(due *atomic.Int32) bool {
	n := due.Load()
	return n > 0 && due.CompareAndSwap(n, n-1)
}

// serve handles each connection to address on a goroutine of its own, until t ends.
func serve(t *testing.T, address string, handle func(*net.TCPConn)) {
	listener, err := net.Listen("tcp", address)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn.(*net.TCPConn))
			}()
		}
	}()
}
