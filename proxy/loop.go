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

	run          func() // bound once, so that moving does not allocate
	tick, frames uint32
}

func (c *conn) startLoop(in *wire.Reader, step func() error, end func(error)) {
	l := &loop{conn: c, in: in, step: step, end: end}
	l.run = l.awaitAndWork
	go l.run()
}

func (l *loop) awaitAndWork() {
	err := l.in.Await()
	if err == nil {
		err = l.conn.protect(l.work)
	}
	if err != nil {
		l.end(err)
		return
	}
	go l.run()
}

// work returns nil when it is time to move.
func (l *loop) work() error {
	for {
		if err := l.step(); err != nil {
			return err
		}
		if tick := l.conn.server.ticks.Load(); tick != l.tick {
			l.tick, l.frames = tick, 0
		}
		if l.frames++; l.frames <= quietFrames && l.in.Drained() {
			return l.in.ReleaseBuffer()
		}
	}
}
