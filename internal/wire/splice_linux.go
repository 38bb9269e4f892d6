package wire

import (
	"errors"
	"slices"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	pipeSize = 1 << 20 // the most that Linux gives an ordinary user by default
	// maxPipes bounds the descriptors and kernel memory that splicing takes. Beyond it, bytes are copied.
	maxPipes = 32
)

// splice moves n bytes to w inside the kernel, where that can be done. The reader must hold no unread bytes.
func (r *Reader) splice(w *Writer, n int, more bool) (spliced bool, err error) {
	from, to := r.socket, w.socket
	if from.direct == nil || to.direct == nil {
		return false, nil
	}
	pipes := &from.account.budget.pipes
	p := pipes.get()
	if p == nil {
		return false, nil
	}
	if err = w.flush(true); err == nil {
		r.moveTo(nil)
		err = p.move(from, to, n, more)
	}
	pipes.put(p, err == nil)
	return true, err
}

type pipe struct {
	read, write int
	unused      int
	// holes are the parts of a frame whose bytes the pipe holds, in order. The first sent of them have gone out.
	holes [][]byte
	sent  int
}

func (p *pipe) move(from, to *Socket, n int, more bool) error {
	for n > 0 {
		got, err := from.direct.receive(transfer{pipe: p, n: min(n, pipeSize)}, from.direct.onRead)
		if err != nil {
			return from.wrapError(err)
		}
		n -= got
		if err := p.send(to, got, more || n > 0); err != nil {
			return err
		}
	}
	return nil
}

// send writes n of the pipe's bytes to a socket.
func (p *pipe) send(to *Socket, n int, more bool) error {
	to.writing.Store(true)
	defer to.writing.Store(false)
	return to.wrapError(to.direct.send(transfer{pipe: p, n: n, more: more}))
}

var errPipeFull = errors.New("the pipe is full")

// isFull tells a full pipe from an empty socket, for both of which splice says to try again.
func (p *pipe) isFull() bool {
	poll, now := unix.PollFd{Fd: int32(p.write), Events: unix.POLLOUT}, unix.Timespec{}
	ready, _, _ := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&poll)), 1, uintptr(unsafe.Pointer(&now)), 0, 0, 0)
	return ready != 1
}

func (p *pipe) close() {
	_ = unix.Close(p.read) // nothing can be done about a pipe that does not close
	_ = unix.Close(p.write)
}

func rawSplice(from, to uintptr, n int, more bool) (uintptr, syscall.Errno) {
	flags := uintptr(unix.SPLICE_F_NONBLOCK | unix.SPLICE_F_MOVE)
	if more {
		flags |= unix.SPLICE_F_MORE
	}
	moved, _, errno := unix.RawSyscall6(unix.SYS_SPLICE, from, 0, to, 0, uintptr(n), flags)
	return moved, errno
}

type pipePool struct {
	mu   sync.Mutex
	free []*pipe
	open int
}

// get returns an empty pipe, or nil if there is none to be had.
func (pp *pipePool) get() *pipe {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	if n := len(pp.free); n > 0 {
		p := pp.free[n-1]
		pp.free = pp.free[:n-1]
		return p
	}
	if pp.open == maxPipes {
		return nil
	}
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil
	}
	_, _ = unix.FcntlInt(uintptr(fds[0]), unix.F_SETPIPE_SZ, pipeSize) // a smaller pipe works too
	pp.open++
	return &pipe{read: fds[0], write: fds[1]}
}

// put closes a pipe that may not be empty: its bytes are one tenant's.
func (pp *pipePool) put(p *pipe, empty bool) {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	if empty {
		p.unused = 0
		pp.free = append(pp.free, p)
		return
	}
	p.close()
	pp.open--
}

// trim closes the pipes that have been unused for maxUnusedTicks calls, or all of them.
func (pp *pipePool) trim(all bool) {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	pp.free = slices.DeleteFunc(pp.free, func(p *pipe) bool {
		p.unused++
		if p.unused < maxUnusedTicks && !all {
			return false
		}
		p.close()
		pp.open--
		return true
	})
}
