package wire

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// directSocket makes its own system calls on a socket that Go's poller watches. They never block, so they are
// made raw: an ordinary call wakes the runtime's monitor thread, and a long one has its processor handed to
// another thread, which together cost more than the copy.
//
// The callbacks are bound once and take their arguments from fields, since a closure for each call would allocate.
type directSocket struct {
	raw     syscall.RawConn
	account *Account

	in, out                  transfer
	awaiting                 *inlineBuffer // see await; nil while that waits
	onRead, onAwait, onWrite func(fd uintptr) bool
}

// transfer is the state of one direction's call.
type transfer struct {
	bytes   []byte   // to read into
	spans   [][]byte // to write
	pipe    *pipe    // to splice through, in place of either
	n       int      // bytes left to write; for a read, the most to splice and then the number read
	more    bool     // the frame continues after this write
	mayFill bool     // the pipe that is read into is not empty
	err     error
}

func newDirectSocket(conn *net.TCPConn, a *Account) *directSocket {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil
	}
	d := &directSocket{raw: raw, account: a}
	d.onRead, d.onAwait, d.onWrite = d.readable, d.awaitable, d.writable
	return d
}

func (d *directSocket) read(b []byte) (int, error) { return d.receive(transfer{bytes: b}, d.onRead) }

// await is read into a buffer that goes back to the pool for as long as there is nothing to read. It returns the buffer
// that takes the place of b.
func (d *directSocket) await(b *inlineBuffer) (_ *inlineBuffer, n int, err error) {
	d.awaiting = b
	n, err = d.receive(transfer{}, d.onAwait)
	if d.awaiting == nil {
		d.awaiting = d.account.budget.inlines.Get()
	}
	return d.awaiting, n, err
}

// awaitable is readable for await. It borrows a buffer for the read, and gives it back if there is nothing to read.
func (d *directSocket) awaitable(fd uintptr) bool {
	pool := &d.account.budget.inlines
	if d.awaiting == nil {
		d.awaiting = pool.Get()
	}
	d.in.bytes = d.awaiting[:]
	done := d.readable(fd)
	if !done {
		pool.Put(d.awaiting)
		d.awaiting, d.in.bytes = nil, nil
	}
	return done
}

func (d *directSocket) receive(t transfer, onReadable func(fd uintptr) bool) (int, error) {
	d.in = t
	err := d.raw.Read(onReadable)
	t, d.in = d.in, transfer{}
	switch {
	case err != nil:
		return 0, err
	case t.err != nil:
		return 0, t.err
	case t.n == 0:
		return 0, io.EOF
	}
	return t.n, nil
}

// readable makes one read, and returns false to wait for the socket.
func (d *directSocket) readable(fd uintptr) bool {
	t := &d.in
	for {
		var n uintptr
		var errno syscall.Errno
		if t.pipe != nil {
			n, errno = rawSplice(fd, uintptr(t.pipe.write), t.n, false)
		} else {
			n, _, errno = unix.RawSyscall6(unix.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&t.bytes[0])), uintptr(len(t.bytes)), 0, 0, 0)
		}
		switch errno {
		case unix.EINTR:
			continue
		case unix.EAGAIN:
			if !t.mayFill || !t.pipe.isFull() {
				return false
			}
			t.err = errPipeFull
		case 0:
			t.n = int(n)
		default:
			t.err = os.NewSyscallError("read", errno)
		}
		return true
	}
}

func (d *directSocket) write(spans [][]byte, more bool) error {
	t := transfer{spans: spans, more: more}
	for _, span := range spans {
		t.n += len(span)
	}
	return d.send(t)
}

func (d *directSocket) send(t transfer) error {
	d.out = t
	err := d.raw.Write(d.onWrite)
	t, d.out = d.out, transfer{}
	if err != nil {
		return err
	}
	return t.err
}

// writable writes what is left, and returns false to wait for the socket.
func (d *directSocket) writable(fd uintptr) bool {
	t := &d.out
	for t.n > 0 {
		var n uintptr
		var errno syscall.Errno
		if t.pipe != nil {
			n, errno = rawSplice(uintptr(t.pipe.read), fd, t.n, t.more)
		} else {
			n, errno = t.sendSpans(fd)
		}
		switch errno {
		case unix.EINTR:
		case unix.EAGAIN:
			return false
		case 0:
			t.advance(int(n))
			d.account.moved.Add(int64(n))
		default:
			t.err = os.NewSyscallError("write", errno)
			return true
		}
	}
	return true
}

func (t *transfer) sendSpans(fd uintptr) (uintptr, syscall.Errno) {
	flags := uintptr(unix.MSG_NOSIGNAL)
	if t.more {
		flags |= unix.MSG_MORE
	}
	if len(t.spans) > 1 {
		return sendVector(fd, t.spans, flags)
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&t.spans[0][0])), uintptr(len(t.spans[0])), flags, 0, 0)
	return n, errno
}

// sendVector stays a function of its own so that only connections which need the vector grow a stack for it.
//
//go:noinline
func sendVector(fd uintptr, spans [][]byte, flags uintptr) (uintptr, syscall.Errno) {
	var vector [32]unix.Iovec
	if len(spans) > len(vector) {
		spans, flags = spans[:len(vector)], flags|unix.MSG_MORE
	}
	for i, span := range spans {
		vector[i].Base = &span[0]
		vector[i].SetLen(len(span))
	}
	message := unix.Msghdr{Iov: &vector[0]}
	message.SetIovlen(len(spans))
	n, _, errno := unix.RawSyscall(unix.SYS_SENDMSG, fd, uintptr(unsafe.Pointer(&message)), flags)
	return n, errno
}

func (t *transfer) advance(n int) {
	t.n -= n
	for len(t.spans) > 0 && n >= len(t.spans[0]) {
		n -= len(t.spans[0])
		t.spans = t.spans[1:]
	}
	if len(t.spans) > 0 {
		t.spans[0] = t.spans[0][n:]
	}
}

// avoidHugePages keeps the first byte in a buffer from making two megabytes of it resident.
func avoidHugePages(b []byte) {
	_ = unix.Madvise(b, unix.MADV_NOHUGEPAGE) // a kernel without huge pages refuses, and has none to avoid
}
