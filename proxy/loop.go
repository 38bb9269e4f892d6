package proxy

import "github.com/topicwarden/topicwarden/internal/wire"

// quietFrames is the most frames between two of the server's periodic checks at which a loop counts as quiet.
const quietFrames = 8

// loop runs one direction of a connection.
//
// Stacks are most of what an idle connection costs, and one that has handled a frame never shrinks back to the 2 KiB
// that waiting needs. So a quiet loop moves to a fresh goroutine before it waits. A busy one stays where it is.
type loop struct {
	conn *conn
	in   *wire.Reader
	step func() error // handles one frame
	end  func(error)  // runs last, with the error that ended the loop

	run          func() // awaitAndWork, bound once so that starting a goroutine on it does not allocate
	tick, frames uint32 // the server's tick at the last frame, and the frames handled during that tick
}

func (c *conn) startLoop(in *wire.Reader, step func() error, end func(error)) {
	l := &loop{conn: c, in: in, step: step, end: end}
	l.run = l.awaitAndWork
	go l.run()
}

// awaitAndWork waits for input and handles it. It then ends the loop, or continues it on a fresh goroutine.
func (l *loop) awaitAndWork() {
	err := l.in.Await()
	if err == nil {
		growStack(0)
		err = l.conn.recoverPanics(l.work)
	}
	if err != nil {
		l.end(err)
		return
	}
	go l.run()
}

// growStack gives a fresh goroutine the stack that a frame needs, in one step and while there is little to copy. Its
// argument and result only keep the compiler from removing the array.
//
//go:noinline
func growStack(i int) byte {
	var room [5 << 10]byte
	return room[i]
}

// work handles frames. It returns nil when the loop is quiet and has no input left, and so should move to a fresh
// goroutine.
func (l *loop) work() error {
	for {
		if err := l.step(); err != nil {
			return err
		}
		if tick := l.conn.server.ticks.Load(); tick != l.tick {
			l.tick, l.frames = tick, 0
		}
		l.frames++
		if l.frames <= quietFrames && l.in.Drained() {
			return l.in.ReleaseBuffer()
		}
	}
}
