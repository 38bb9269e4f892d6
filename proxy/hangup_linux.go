package proxy

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// ClientLeft reports whether the client has closed its side, without reading what it sent before that. It is part of
// api.Conn.
func (c *conn) ClientLeft() (left bool) {
	socket, ok := c.clientTCP.(syscall.Conn)
	if !ok {
		return false // an embedder's connection may have no descriptor
	}
	raw, err := socket.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0) // after an error the next call tells
			left = ready > 0
		})
	}
	return left || err != nil
}
