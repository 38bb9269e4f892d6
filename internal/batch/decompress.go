package batch

import (
	"errors"
	"fmt"

	"github.com/topicwarden/topicwarden/internal/record"
)

const (
	// maxDecompressed caps what the batches of one partition in one Produce may
	// decompress to.
	maxDecompressed = 32 << 20

	// pooledBufferSize is what each pooled decompressor keeps. It is four times
	// the largest batch that clients build by default.
	pooledBufferSize = 4 << 20
)

// decompress waits for a worker, and returns the records of a verified batch and the work that they took, also with an
// error. If they decompress to more than limit bytes, it fails without having stored them.
func (w *Work) decompress(b recordBatch, limit int) (records []byte, cost int, err error) {
	if err := w.takeWorker(w.share.pool.workers); err != nil {
		return nil, 0, err
	}
	if b.codec() == record.None {
		return b.payload(), 0, nil
	}
	records, err = w.worker.intoPooledBuffer(b)
	cost = decoderWork + len(records)
	if err != nil {
		cost = pooledBufferSize
	}
	if errors.Is(err, errOverflow) && limit > pooledBufferSize {
		if err := w.takeWorker(w.share.pool.oversized); err != nil {
			return nil, cost, err
		}
		if records, err = w.worker.intoMeasuredBuffer(b, limit); err != nil {
			cost += limit
		}
		cost += 2 * len(records)
	}
	switch {
	case errors.Is(err, errOverflow), len(records) > limit:
		return nil, cost, fmt.Errorf("%w: produce rules read at most %d MiB for one partition; lower the producer's batch size",
			ErrTooLarge, maxDecompressed>>20)
	case errors.Is(err, errZstdWindow):
		return nil, cost, fmt.Errorf("%w: %w", ErrTooLarge, err)
	case err != nil: // a decoder's own message may quote the data
		return nil, cost, fmt.Errorf("%w: its %v data does not decompress", ErrCorrupt, b.codec())
	}
	return records, cost, nil
}

func (d *decompressor) intoPooledBuffer(b recordBatch) ([]byte, error) {
	if d.buffer == nil {
		d.buffer = make([]byte, pooledBufferSize)
	}
	return d.decode(d.buffer, b.codec(), b.payload())
}

// intoMeasuredBuffer decompresses twice: first only to count, so that memory
// is taken only for a batch that is known to fit the limit.
func (d *decompressor) intoMeasuredBuffer(b recordBatch, limit int) ([]byte, error) {
	size, err := d.measure(b.codec(), b.payload(), limit)
	if err != nil {
		return nil, err
	}
	// A byte to spare lets a stream reach its end.
	return d.decode(make([]byte, size+1), b.codec(), b.payload())
}
