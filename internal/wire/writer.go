package wire

// referFrom is the least that is worth a span of its own; less is copied next to its neighbours.
const referFrom = 512

// Writer gathers the pieces of outgoing frames, and writes them with one system call. It holds no memory between
// flushes, and belongs to one goroutine. After an error it does nothing.
type Writer struct {
	socket *Socket
	batch  *batchOfSpans
	err    error
}

type batchOfSpans struct {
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
	if len(b) == 0 || w.extend(b) {
		return
	}
	if len(b) < referFrom {
		w.copyString(view(b))
	} else if w.reserve() {
		w.add(b)
	}
}

// extend lengthens the last span if b follows it in memory.
func (w *Writer) extend(b []byte) bool {
	if w.batch == nil || w.batch.count == 0 {
		return false
	}
	last := &w.batch.spans[w.batch.count-1]
	n := len(*last)
	if cap(*last)-n < len(b) || &(*last)[:n+1][n] != &b[0] {
		return false
	}
	*last = (*last)[:n+len(b)]
	return true
}

func (w *Writer) copyString(s string) {
	for len(s) > 0 && w.reserve() {
		free := w.batch.scratch[w.batch.used:]
		n := copy(free, s)
		w.batch.used += n
		s = s[n:]
		if !w.extend(free[:n]) {
			w.add(free[:n])
		}
	}
}

// reserve makes room for one more span and one more byte.
func (w *Writer) reserve() bool {
	if b := w.batch; b != nil && (b.count == maxSpans || b.used == len(b.scratch)) {
		_ = w.Flush() // the error stays in w.err
	}
	if w.batch == nil && w.err == nil {
		w.batch = w.socket.holder.budget.batches.Get()
	}
	return w.err == nil
}

func (w *Writer) add(b []byte) {
	w.batch.spans[w.batch.count] = b
	w.batch.count++
}

// Flush writes what is queued.
func (w *Writer) Flush() error { return w.flush(false) }

// flush tells the kernel, with more, not to send a short packet because the frame goes on.
func (w *Writer) flush(more bool) error {
	if w.batch != nil {
		w.err = w.socket.writeSpans(w.batch.spans[:w.batch.count], more)
		w.Reset()
	}
	return w.err
}

// Reset forgets what is queued.
func (w *Writer) Reset() {
	if b := w.batch; b != nil {
		clear(b.spans[:b.count])
		b.count, b.used = 0, 0
		w.socket.holder.budget.batches.Put(b)
		w.batch = nil
	}
}
