package batch

import (
	"context"
	"runtime"
	"sync/atomic"
)

// processPool serves the whole process, because what it bounds is the process's memory and cores. Work on records
// never blocks, so more workers than cores gain nothing.
var processPool = newPool(runtime.GOMAXPROCS(0))

// pool reads records for any number of connections in bounded memory: one pooled buffer for each worker, and one
// oversized batch at a time. Buffers and decoders are made when first needed.
type pool struct{ workers, oversized *queue[*decompressor] }

func newPool(workers int) *pool {
	fresh := func() *decompressor { return new(decompressor) }
	return &pool{workers: newQueue(workers, fresh), oversized: newQueue(1, fresh)}
}

// Share is one namespace's part of the workers. However many connections it has, it holds or waits for all workers but
// one at most, so the others find a free core or a short queue. It is safe for concurrent use.
type Share struct {
	pool   *pool
	places *queue[struct{}]
}

// NewShare returns a share of the process's workers for one of so many namespaces. One that is alone gets them all.
func NewShare(namespaces int) *Share { return processPool.newShare(namespaces) }

func (p *pool) newShare(namespaces int) *Share {
	places := cap(p.workers.free)
	if namespaces > 1 {
		places = max(places-1, 1)
	}
	return &Share{pool: p, places: newQueue(places, func() struct{} { return struct{}{} })}
}

// queue lends a fixed set of values in order of arrival.
type queue[T any] struct {
	free    chan T
	waiting atomic.Int32
}

func newQueue[T any](size int, fresh func() T) *queue[T] {
	q := &queue[T]{free: make(chan T, size)}
	for range size {
		q.put(fresh())
	}
	return q
}

// take waits for a value, which the caller must put back, or for the end of ctx.
func (q *queue[T]) take(ctx context.Context) (value T, err error) {
	select {
	case value = <-q.free:
		return value, nil
	default:
	}
	q.waiting.Add(1)
	defer q.waiting.Add(-1)
	select {
	case value = <-q.free:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

func (q *queue[T]) put(value T) { q.free <- value }

// contended reports whether anyone waits.
func (q *queue[T]) contended() bool { return q.waiting.Load() > 0 }
