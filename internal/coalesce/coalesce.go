// Package coalesce lets many callers share one run of an expensive read, without any of them getting a stale answer.
package coalesce

import (
	"context"
	"sync"
)

// Group runs one read at a time. Unlike with singleflight, a caller never joins a read that has already started, since
// that one may have missed a change which the caller has just made. All who arrive during a read share the next one.
// The zero value is ready.
type Group[V any] struct {
	mu       sync.Mutex
	waiting  *read[V]      // has not started, and can be joined
	lastDone chan struct{} // of the latest read, whether it waits, runs or has ended
}

type read[V any] struct {
	done  chan struct{}
	value V
	err   error
}

// Do returns the result of a call of work, this caller's or another's, that started after Do was called. Callers share
// the value, so they must not change it. Work runs on a goroutine of its own, and goes on if ctx ends.
func (g *Group[V]) Do(ctx context.Context, work func() (V, error)) (V, error) {
	g.mu.Lock()
	r := g.waiting
	if r == nil {
		r = &read[V]{done: make(chan struct{})}
		go g.run(r, g.lastDone, work)
		g.waiting, g.lastDone = r, r.done
	}
	g.mu.Unlock()
	select {
	case <-r.done:
		return r.value, r.err
	case <-ctx.Done():
		var none V
		return none, ctx.Err()
	}
}

// run waits for the previous read, if there was one, and then does r.
func (g *Group[V]) run(r *read[V], previous <-chan struct{}, work func() (V, error)) {
	defer close(r.done)
	if previous != nil {
		<-previous
	}
	g.mu.Lock()
	g.waiting = nil
	g.mu.Unlock()
	r.value, r.err = work()
}
