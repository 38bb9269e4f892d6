package wire_test

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/topicwarden/topicwarden/internal/wire"
)

func frameOf(size int) []byte {
	frame := make([]byte, size)
	for i := range frame {
		frame[i] = byte(i*13 + i>>8 + size)
	}
	wire.SetLength(frame)
	return frame
}

// relay passes whole frames until an error.
func (l *link) relay(most int) error {
	for {
		size, err := l.in.Next(wire.MinRequest, most)
		if err != nil {
			return err
		}
		frame, err := l.in.Peek(size)
		if err != nil {
			return err
		}
		l.in.Discard(size)
		l.out.Queue(frame)
	}
}

func TestFramesOfAnySizeArriveWholeHoweverTheyAreCut(t *testing.T) {
	sizes := rapid.OneOf(rapid.IntRange(14, 1100), rapid.IntRange(32<<10-10, 32<<10+10), rapid.IntRange(14, 300_000))
	rapid.Check(t, func(t *rapid.T) {
		var sent []byte
		for _, size := range rapid.SliceOfN(sizes, 1, 8).Draw(t, "sizes") {
			sent = append(sent, frameOf(size)...)
		}
		conn := &memoryConn{in: sent, step: rapid.SampledFrom([]int{0, 333, 1024, 40_000}).Draw(t, "bytes a read")}
		l := newLink(conn, conn, wire.NewRequestReader)
		defer l.close(t)
		if err := l.relay(1 << 20); !errors.Is(err, io.EOF) || !bytes.Equal(conn.out, sent) {
			t.Fatalf("%d of %d bytes arrived: %v", len(conn.out), len(sent), err)
		}
		if l.budget.InUse() != 0 {
			t.Fatalf("%d bytes are held between frames", l.budget.InUse())
		}
	})
}

func TestPipelinedFramesLeaveInOneWrite(t *testing.T) {
	conn := &memoryConn{in: bytes.Repeat(frameOf(200), 5)}
	l := newLink(conn, conn, wire.NewRequestReader)
	defer l.close(t)
	if err := l.relay(1 << 20); !errors.Is(err, io.EOF) || conn.writes != 1 {
		t.Errorf("%d writes: %v", conn.writes, err)
	}
}

func TestADeclaredLengthTakesNoMemoryUntilItsBytesArrive(t *testing.T) {
	for arrived, most := range map[int]int{4: 0, 1000: 0, 5000: 32 << 10, 1 << 20: 2 << 20} {
		conn := &memoryConn{in: append([]byte{6, 0, 0, 0}, make([]byte, arrived-4)...)}
		l := newLink(conn, conn, wire.NewRequestReader)
		if err := l.relay(100 << 20); !errors.Is(err, io.EOF) || l.budget.InUse() > most {
			t.Errorf("after %d bytes of 96 MiB, %d are held: %v", arrived, l.budget.InUse(), err)
		}
		l.close(t)
	}
}

func TestABadLengthSaysWhatIsWrong(t *testing.T) {
	for start, want := range map[string]error{
		"\xff\xff\xff\xff": wire.ErrMalformed, "\x00\x00\x00\x00": wire.ErrMalformed, "\x00\x10\x00\x01": wire.ErrTooLarge,
		"\x16\x03\x01\x02": wire.ErrLooksLikeTLS, "\x15\x03\x03\x00": wire.ErrLooksLikeTLS,
	} {
		conn := &memoryConn{in: []byte(start)}
		l := newLink(conn, conn, wire.NewRequestReader)
		if err := l.relay(1 << 20); !errors.Is(err, want) {
			t.Errorf("% x: %v, want %v", start, err, want)
		}
		l.close(t)
	}
}

// FuzzFrames checks that what is passed on is whole frames from the start of what came in.
func FuzzFrames(f *testing.F) {
	f.Add(append(frameOf(20), frameOf(2000)...), uint16(100))
	f.Add([]byte("\x00\x0f\xff\xff and no more"), uint16(0))
	f.Fuzz(func(t *testing.T, in []byte, step uint16) {
		conn := &memoryConn{in: in, step: int(step)}
		l := newLink(conn, conn, wire.NewRequestReader)
		defer l.close(t)
		if err := l.relay(1 << 20); !bytes.HasPrefix(in, conn.out) {
			t.Fatalf("other bytes left than came in: %v", err)
		}
	})
}

// Parts of frames that all waited for more would leave one at a time, through the reserve, and hold up everyone.
func TestAnOrdinaryFrameNeverHoldsMemoryWhileItWaitsForMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget, frame := wire.NewBudget(8<<20, 2<<20), frameOf(1_000_000)
		defer budget.Close()
		for _, taken := range []int{4<<20 + 1<<19, 2 << 20} { // all but 768 KiB, and then the reserve
			charge(t, budget.NewAccount(nil), taken, wire.SmallRequest)
		}
		before, account, conn := budget.InUse(), budget.NewAccount(nil), &memoryConn{in: frame}
		out := wire.NewWriter(wire.NewSocket(conn, account))
		l := &link{budget, wire.NewRequestReader(wire.NewSocket(conn, account), out), out}
		go func() { _ = l.relay(1 << 20) }()
		synctest.Wait()
		if held := budget.InUse() - before; !account.Waiting() || held != 0 {
			t.Errorf("waiting: %v, with %d bytes", account.Waiting(), held)
		}
		account.Close()
	})
}
