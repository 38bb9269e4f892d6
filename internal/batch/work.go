package batch

import (
	"context"
	"errors"
	"fmt"

	"github.com/topicwarden/topicwarden/internal/record"
)

// Work is counted in units of about a nanosecond: one for each byte that is decompressed or read, and what the rules
// report for each record. It is not timed, so that a verdict does not depend on the machine's load.
const (
	// A request may take baseWork, and workPerByte for each of its bytes, up to maxWork.
	baseWork    = 1 << 30
	workPerByte = 1 << 10
	maxWork     = 8 << 30
	// turnWork is how much is done on a worker before it goes to whoever waits.
	turnWork = 4 << 20
	// freeWork is how much of a request's uncompressed records is read without a worker. It costs about what
	// forwarding the request does.
	freeWork = 64 << 10
	// recordWork is the cost of reading a record, beside that of its bytes.
	recordWork = 32
	// decoderWork is the cost of starting a decoder.
	decoderWork = 4 << 10
)

// Why work on a request ended early.
var (
	// errWorkLimit means that the request has had all the work that it may.
	errWorkLimit = fmt.Errorf("%w: the request holds more records than produce rules read at once; lower the producer's batch size", ErrTooLarge)
	// ErrAbandoned means that the client has left or the connection has ended.
	ErrAbandoned = errors.New("the connection ended while its records were being checked")
)

// Client is the sender of a request.
type Client interface {
	// ClientLeft reports whether the client has closed its connection.
	ClientLeft() bool
	// ReadRecords must be called before more of a batch is read than its header. Until then the rest may be missing.
	ReadRecords() error
}

// Work is the work on one request's records. It belongs to one goroutine, and holds nothing between calls of Check.
type Work struct {
	// Registry is that of the topic that Check is given next, or nil.
	Registry record.Registry

	ctx    context.Context
	share  *Share
	client Client
	acks   int16

	limit, spent int64
	turnEnds     int64 // the value of spent at which the current turn is over
	sawAudited   bool  // some of the work may have been for audited rules
	enforcedOnly bool  // audited rules are left out for the rest of the request

	// These are set during a turn.
	hasPlace bool
	worker   *decompressor
	lender   *queue[*decompressor]
}

// NewWork starts the work on a request of size bytes.
func (s *Share) NewWork(ctx context.Context, client Client, acks int16, size int) Work {
	return Work{ctx: ctx, share: s, client: client, acks: acks, limit: min(baseWork+workPerByte*int64(size), maxWork)}
}

// mustStop returns the reason to do no more work on the request, if there is one.
//
// A request that fits in one turn is finished even if its client has left. So is one with acks=0, whose client may close
// as soon as it has sent, and will not send it again.
func (w *Work) mustStop() error {
	switch {
	case w.spent >= w.limit:
		return errWorkLimit
	case w.spent < turnWork:
		return nil
	case w.ctx.Err() != nil, w.acks != 0 && w.client.ClientLeft():
		return ErrAbandoned
	}
	return nil
}

// stopsWork reports whether err is about the request, and not about a batch.
func stopsWork(err error) bool { return errors.Is(err, errWorkLimit) || errors.Is(err, ErrAbandoned) }

// takeWorker waits for a place in the namespace's share, and then for a worker from lender. It first gives back any
// other worker, so ordinary batches of other namespaces never queue behind an oversized one.
func (w *Work) takeWorker(lender *queue[*decompressor]) error {
	w.releaseWorker()
	if !w.hasPlace {
		if _, err := w.share.places.take(w.ctx); err != nil {
			return ErrAbandoned
		}
		w.hasPlace = true
	}
	worker, err := lender.take(w.ctx)
	if err != nil {
		return ErrAbandoned
	}
	w.worker, w.lender = worker, lender
	return nil
}

func (w *Work) releaseWorker() {
	if w.worker != nil {
		w.worker.dropSource()
		w.lender.put(w.worker)
		w.worker = nil
	}
}

// endTurn gives back all that is held. Decompressed records are invalid from then on.
func (w *Work) endTurn() {
	w.releaseWorker()
	if w.hasPlace {
		w.share.places.put(struct{}{})
		w.hasPlace = false
	}
}

// allow lets the turn go on for that much work, within the request's limit.
func (w *Work) allow(work int) { w.turnEnds = min(w.spent+int64(work), w.limit) }

// firstTurn starts the work on a verified batch, and returns its records. The caller must call endTurn.
func (w *Work) firstTurn(b recordBatch, limit int) ([]byte, error) {
	if err := w.mustStop(); err != nil {
		return nil, err
	}
	if b.codec() == record.None && w.spent < freeWork {
		w.allow(freeWork - int(w.spent))
		return b.payload(), nil
	}
	records, cost, err := w.decompress(b, limit)
	w.spent += int64(cost)
	w.allow(turnAfter(cost))
	return records, err
}

// nextTurn runs when a turn is over in the middle of a batch, of whose records unread is left, and returns those
// again. If others wait it queues behind them. The buffer goes with the worker, which keeps memory bounded, so the
// batch is then decompressed again. That is not counted, because it depends on the load.
func (w *Work) nextTurn(b recordBatch, limit int, unread []byte) ([]byte, error) {
	if err := w.mustStop(); err != nil {
		return nil, err
	}
	if w.worker != nil && !w.lender.contended() && !w.share.places.contended() {
		w.allow(turnWork)
		return unread, nil
	}
	w.endTurn()
	records, cost, err := w.decompress(b, limit)
	if err != nil {
		return nil, err
	}
	w.allow(turnAfter(cost))
	return records[len(records)-len(unread):], nil
}

// turnAfter is the length of a turn that began with decompression of that cost. It is long enough for most of the
// work to be progress.
func turnAfter(cost int) int { return max(turnWork, 2*cost) }
