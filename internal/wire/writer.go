package wire

// minSpanSize is the fewest bytes that are queued by reference. Shorter pieces are copied together into one span.
const minSpanSize = 512

// Writer gathers the pieces of outgoing frames, and writes them with one system call. It holds no memory between
// flushes, and belongs to one goroutine. After an error it does nothing.
type Writer struct {
	socket *Socket
	queue  *writeQueue
	err    error

	held         *pipe // has the bytes for the holes of the frame that is to be queued next; see PeekRequest
	framesToCopy int
}

// writeQueue is what a Writer has queued: the spans of one vectored write, and the scratch space that holds the copied
// ones.
type writeQueue struct {
	spans   [maxSpans][]byte
	count   int
	scratch [16 << 10]byte
	used    int
}

const maxSpans = 128

// NewWriter writes to s. A nil s must be set with Connect before anything is queued.
func NewWriter(s *Socket) *Writer { return &Writer{socket: s} }

// Connect sets the socket of a writer that was made without one.
func (w *Writer) Connect(s *Socket) { w.socket = s }

// Queue queues b, which must not change until the next Flush.
func (w *Writer) Queue(b []byte) {
	if w.held != nil && len(b) > 0 {
		b = w.sendHoles(b)
	}
	w.queueWhole(b)
}

// queueWhole is Queue for bytes without holes.
func (w *Writer) queueWhole(b []byte) {
	if len(b) == 0 {
		return
	}
	extended := w.extend(b)
	if extended {
		return
	}
	if len(b) < minSpanSize {
		w.copyString(unsafeString(b))
		return
	}
	w.makeRoom()
	if w.err == nil {
		w.add(b)
	}
}

// extend lengthens the last span if b follows it in memory.
func (w *Writer) extend(b []byte) bool {
	if w.queue == nil || w.queue.count == 0 {
		return false
	}
	last := &w.queue.spans[w.queue.count-1]
	n := len(*last)
	if cap(*last)-n < len(b) || &(*last)[:n+1][n] != &b[0] {
		return false
	}
	*last = (*last)[:n+len(b)]
	return true
}

func (w *Writer) copyString(s string) {
	for len(s) > 0 {
		w.makeRoom()
		if w.err != nil {
			return
		}
		free := w.queue.scratch[w.queue.used:]
		n := copy(free, s)
		w.queue.used += n
		s = s[n:]
		extended := w.extend(free[:n])
		if !extended {
			w.add(free[:n])
		}
	}
}

// makeRoom ensures room for one more span and one more byte of scratch, by flushing if need be. Check w.err after it.
func (w *Writer) makeRoom() {
	if b := w.queue; b != nil && (b.count == maxSpans || b.used == len(b.scratch)) {
		_ = w.Flush() // the error stays in w.err
	}
	if w.queue == nil && w.err == nil {
		w.queue = w.socket.account.budget.queues.Get()
	}
}

func (w *Writer) add(b []byte) {
	w.queue.spans[w.queue.count] = b
	w.queue.count++
}

// Flush writes what is queued.
func (w *Writer) Flush() error { return w.flush(false) }

// flush writes what is queued. More tells the kernel not to send a short packet, because the frame continues.
func (w *Writer) flush(more bool) error {
	if w.queue != nil {
		w.err = w.socket.writeSpans(w.queue.spans[:w.queue.count], more)
		w.Reset()
	}
	return w.err
}

// Reset forgets what is queued.
func (w *Writer) Reset() {
	if b := w.queue; b != nil {
		clear(b.spans[:b.count])
		b.count, b.used = 0, 0
		w.socket.account.budget.queues.Put(b)
		w.queue = nil
	}
}
