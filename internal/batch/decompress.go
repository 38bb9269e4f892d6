package batch

import (
	"errors"
	"fmt"

	"github.com/topicwarden/topicwarden/internal/record"
)

const (
	// MaxInflated caps what the batches of one partition in one Produce may
	// decompress to.
	MaxInflated = 32 << 20

	// inflateBufferSize is what each pooled inflater keeps. It is four times
	// the largest batch that clients build by default.
	inflateBufferSize = 4 << 20
)

// Inflaters decompresses batches for any number of connections in bounded
// memory: one kept buffer for each worker, and one outsize batch at a time.
type Inflaters struct {
	workers chan *inflater
	outsize chan *inflater
}

// NewInflaters returns a pool that works on so many batches at once. Buffers
// and decoders are made when first needed.
func NewInflaters(workers int) *Inflaters {
	p := &Inflaters{workers: make(chan *inflater, workers), outsize: make(chan *inflater, 1)}
	for range workers {
		p.workers <- new(inflater)
	}
	p.outsize <- new(inflater)
	return p
}

// Inflated is a batch's records, decompressed. Others may be waiting for the
// memory, so the holder must not block before it calls Release.
type Inflated struct {
	// Records is valid until Release.
	Records []byte

	by   *inflater
	home chan<- *inflater
}

// Release hands the memory back. Call it once.
func (i Inflated) Release() {
	if i.by != nil {
		i.by.forget()
		i.home <- i.by
	}
}

// Inflate returns the records of a verified batch, waiting its turn if they
// are compressed. If they decompress to more than limit bytes, it fails
// without having stored them. After an error there is nothing to release.
func (p *Inflaters) Inflate(b Batch, limit int) (Inflated, error) {
	if b.Codec() == record.None {
		return Inflated{Records: b.Payload()}, nil
	}
	out, err := inflateOn(p.workers, b, limit, (*inflater).intoKeptBuffer)
	if errors.Is(err, errInflateOverflow) && limit > inflateBufferSize {
		// The worker is free again, so ordinary batches never queue behind this one.
		out, err = inflateOn(p.outsize, b, limit, (*inflater).intoMeasuredBuffer)
	}
	switch {
	case err == nil:
		return out, nil
	case errors.Is(err, errInflateOverflow):
		return Inflated{}, fmt.Errorf("%w: produce rules read at most %d MiB for one partition; lower the producer's batch size",
			ErrTooLarge, MaxInflated>>20)
	case errors.Is(err, errZstdWindow):
		return Inflated{}, fmt.Errorf("%w: %w", ErrTooLarge, err)
	}
	// A decoder's own message may quote the data.
	return Inflated{}, fmt.Errorf("%w: its %v data does not decompress", ErrCorrupt, b.Codec())
}

func inflateOn(pool chan *inflater, b Batch, limit int, inflate func(*inflater, Batch, int) ([]byte, error)) (Inflated, error) {
	held := Inflated{by: <-pool, home: pool}
	kept := false
	defer func() { // deferred, so that not even a decoder's panic shrinks the pool
		if !kept {
			held.Release()
		}
	}()
	records, err := inflate(held.by, b, limit)
	if err != nil {
		return Inflated{}, err
	}
	if len(records) > limit {
		return Inflated{}, errInflateOverflow
	}
	held.Records, kept = records, true
	return held, nil
}

func (f *inflater) intoKeptBuffer(b Batch, _ int) ([]byte, error) {
	if f.buffer == nil {
		f.buffer = make([]byte, inflateBufferSize)
	}
	return f.decode(f.buffer, b.Codec(), b.Payload())
}

// intoMeasuredBuffer decompresses twice: first only to count, so that memory
// is taken only for a batch that is known to fit the limit.
func (f *inflater) intoMeasuredBuffer(b Batch, limit int) ([]byte, error) {
	size, err := f.measure(b.Codec(), b.Payload(), limit)
	if err != nil {
		return nil, err
	}
	// A byte to spare lets a stream reach its end.
	return f.decode(make([]byte, size+1), b.Codec(), b.Payload())
}
