package wire

import (
	"encoding/binary"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file passes the large batches of a Produce through a pipe. The frame gets its whole buffer as usual, but has a
// hole where such a batch's records would be. Their bytes wait in the pipe until the frame is sent or the holes are
// filled. A hole holds what an earlier frame left there, so nothing may read one.

const (
	produceKey      = 0
	batchHeaderSize = 61
	// framesAfterFill is how many large frames are copied after one whose holes had to be filled.
	framesAfterFill = 64
)

// PeekRequest is Peek for a whole request. A Produce may come back with holes: it must then either be queued on the
// reader's writer, or have that writer's FillHoles called before its records are read.
func (r *Reader) PeekRequest(size int) ([]byte, error) {
	w := r.out
	if size < 2*minSpliceSize || size > smallRequest || r.socket.direct == nil || w.socket == nil || w.socket.direct == nil {
		return r.Peek(size)
	}
	if w.framesToCopy > 0 {
		w.framesToCopy--
	} else if err := r.leaveHoles(size); err != nil {
		return nil, err
	}
	return r.Peek(size)
}

// leaveHoles reads a Produce for as long as its partitions each have one large batch.
func (r *Reader) leaveHoles(size int) error {
	head, err := r.Peek(inlineSize)
	if err != nil {
		return err
	}
	h, err := ParseHeader(head)
	if err != nil || h.Key != produceKey || r.w-r.r >= size {
		return nil
	}
	if err := r.out.Flush(); err != nil {
		return err
	}
	limit, err := r.makeRoom(size, size)
	if err != nil {
		return err
	}
	r.partial.Store(true)
	defer r.partial.Store(false)
	frame := r.buf[:size]
	for walk := WalkProduce(frame, &h); walk.NextTopic(); walk.NextPartition() {
		for walk.partitions > 0 {
			// This may walk into bytes that have not arrived. It counts only if the batch's header has.
			ahead := walk
			ahead.NextPartition()
			if len(ahead.Records) < minSpliceSize {
				return nil
			}
			start := offsetIn(frame, ahead.Records)
			if start+batchHeaderSize > r.w || int(binary.BigEndian.Uint32(ahead.Records[8:]))+12 != len(ahead.Records) {
				return nil
			}
			// The last byte is read, so that a write always follows the splice and sends its last packet.
			end := start + len(ahead.Records) - 1
			if whole, err := r.leaveHole(end); !whole {
				return err
			}
			if err := r.readPast(min(end+inlineSize, size), min(end+inlineSize, limit)); err != nil {
				return err
			}
			walk.NextPartition()
		}
	}
	return nil
}

// leaveHole moves the frame's bytes up to the offset end into the pipe. It stops short where there is no pipe or no more
// room in it.
func (r *Reader) leaveHole(end int) (whole bool, err error) {
	if end-r.w < minSpliceSize/2 {
		return false, nil
	}
	pipes, from, start := &r.socket.account.budget.pipes, r.socket, r.w
	p := r.out.held
	if p == nil {
		if p = pipes.get(); p == nil {
			return false, nil
		}
	}
	for r.w < end && err == nil {
		var n int
		n, err = from.direct.receive(transfer{pipe: p, n: end - r.w, mayFill: r.w > start || r.out.held != nil}, from.direct.onRead)
		r.w += n
		from.countMoved(n)
	}
	if r.w > start {
		p.holes, r.out.held = append(p.holes, r.buf[start:r.w]), p
	} else if r.out.held == nil {
		pipes.put(p, true)
	}
	if err == errPipeFull { //nolint:errorlint // It is never wrapped.
		return false, nil
	}
	return err == nil, from.wrapError(err)
}

// readPast reads until the buffer is filled up to the offset least, and never beyond most.
func (r *Reader) readPast(least, most int) error {
	for r.w < least {
		n, err := r.socket.Read(r.buf[r.w:most])
		if err != nil {
			return err
		}
		r.w += n
	}
	return nil
}

// offsetIn is where part starts, counted from the start of whole. Both must have bytes.
func offsetIn(whole, part []byte) int {
	return int(uintptr(unsafe.Pointer(&part[0])) - uintptr(unsafe.Pointer(&whole[0])))
}

// sendHoles writes b up to the end of the last hole in it, with the pipe's bytes for the holes, and returns the rest.
func (w *Writer) sendHoles(b []byte) []byte {
	for w.held != nil && w.err == nil {
		p := w.held
		hole := p.holes[p.sent]
		at := offsetIn(b, hole)
		if at < 0 || at >= len(b) {
			break
		}
		w.queueWhole(b[:at])
		if w.flush(true) == nil {
			w.err = p.send(w.socket, len(hole), true)
		}
		b = b[at+len(hole):]
		if p.sent++; p.sent == len(p.holes) {
			w.releasePipe(w.err == nil)
		}
	}
	return b
}

// FillHoles reads the pipe's bytes into the frame that PeekRequest returned last, if it has holes.
func (w *Writer) FillHoles() error {
	if w.held == nil {
		return nil
	}
	for _, hole := range w.held.holes {
		for len(hole) > 0 && w.err == nil {
			n, err := unix.Read(w.held.read, hole)
			hole, w.err = hole[max(n, 0):], os.NewSyscallError("read", err)
		}
	}
	w.framesToCopy = framesAfterFill
	w.releasePipe(w.err == nil)
	return w.err
}

// releasePipe gives up the pipe, if the writer holds one.
func (w *Writer) releasePipe(empty bool) {
	if p := w.held; p != nil {
		clear(p.holes)
		w.held, p.holes, p.sent = nil, p.holes[:0], 0
		w.socket.account.budget.pipes.put(p, empty)
	}
}
