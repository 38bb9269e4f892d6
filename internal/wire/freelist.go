package wire

import "sync"

// FreeList keeps a bounded number of values for reuse. Unlike sync.Pool it drops none at a garbage collection,
// so steady traffic never allocates. The zero value is ready.
type FreeList[T any] struct {
	mu   sync.Mutex
	free []*T
}

// Get returns a value that was put back, or a zero one.
func (l *FreeList[T]) Get() *T {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.free); n > 0 {
		v := l.free[n-1]
		l.free[n-1] = nil
		l.free = l.free[:n-1]
		return v
	}
	return new(T)
}

// Put keeps v for reuse if there is room. The caller must not use v again.
func (l *FreeList[T]) Put(v *T) {
	const most = 256
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.free) < most {
		l.free = append(l.free, v)
	}
}
