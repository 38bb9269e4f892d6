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

// decompressorPool decompresses batches for any number of connections in bounded
// memory: one pooled buffer for each worker, and one oversized batch at a time.
type decompressorPool struct {
	workers   chan *decompressor
	oversized chan *decompressor
}

// newDecompressorPool returns a pool that decompresses up to workers batches at once. Buffers and decoders are made
// when first needed.
func newDecompressorPool(workers int) *decompressorPool {
	p := &decompressorPool{workers: make(chan *decompressor, workers), oversized: make(chan *decompressor, 1)}
	for range workers {
		p.workers <- new(decompressor)
	}
	p.oversized <- new(decompressor)
	return p
}

// decompressed is a batch's records, decompressed. Others may be waiting for the
// memory, so the caller must not block before it calls release.
type decompressed struct {
	// records is valid until release.
	records []byte

	decompressor *decompressor
	pool         chan<- *decompressor
}

// release hands the memory back. Call it once.
func (d decompressed) release() {
	if d.decompressor != nil {
		d.decompressor.dropSource()
		d.pool <- d.decompressor
	}
}

// decompress returns the records of a verified batch, waiting for a free worker if they
// are compressed. If they decompress to more than limit bytes, it fails
// without having stored them. After an error there is nothing to release.
func (p *decompressorPool) decompress(b recordBatch, limit int) (decompressed, error) {
	if b.codec() == record.None {
		return decompressed{records: b.payload()}, nil
	}
	out, err := decompressOn(p.workers, b, limit, (*decompressor).intoPooledBuffer)
	if errors.Is(err, errOverflow) && limit > pooledBufferSize {
		// The worker is free again, so ordinary batches never queue behind this one.
		out, err = decompressOn(p.oversized, b, limit, (*decompressor).intoMeasuredBuffer)
	}
	switch {
	case err == nil:
		return out, nil
	case errors.Is(err, errOverflow):
		return decompressed{}, fmt.Errorf("%w: produce rules read at most %d MiB for one partition; lower the producer's batch size",
			ErrTooLarge, maxDecompressed>>20)
	case errors.Is(err, errZstdWindow):
		return decompressed{}, fmt.Errorf("%w: %w", ErrTooLarge, err)
	}
	// A decoder's own message may quote the data.
	return decompressed{}, fmt.Errorf("%w: its %v data does not decompress", ErrCorrupt, b.codec())
}

// decompressOn waits for a decompressor from pool and runs decompress on it. On success the result holds the
// decompressor until it is released.
func decompressOn(pool chan *decompressor, b recordBatch, limit int, decompress func(*decompressor, recordBatch, int) ([]byte, error)) (decompressed, error) {
	held := decompressed{decompressor: <-pool, pool: pool}
	handedOver := false
	defer func() { // deferred, so that not even a decoder's panic shrinks the pool
		if !handedOver {
			held.release()
		}
	}()
	records, err := decompress(held.decompressor, b, limit)
	if err != nil {
		return decompressed{}, err
	}
	if len(records) > limit {
		return decompressed{}, errOverflow
	}
	held.records, handedOver = records, true
	return held, nil
}

func (d *decompressor) intoPooledBuffer(b recordBatch, _ int) ([]byte, error) {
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
