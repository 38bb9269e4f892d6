// Package fairqueue is a bounded queue that namespaces share. One that adds too much delays and loses only its own
// items.
package fairqueue

import (
	"cmp"
	"slices"
)

// Queue holds items up to a total size. A namespace may use any room that is free, and is sure of an equal share with
// the others that have items waiting. A Queue is not safe for concurrent use.
type Queue[T any] struct {
	limit, size int
	length      int
	added       uint64
	byNamespace map[string]*backlog[T]
	turns       []*backlog[T] // the same backlogs, in the order in which Take visits them
}

// backlog is one namespace's items, oldest first.
type backlog[T any] struct {
	namespace string
	items     []item[T]
	size      int
}

type item[T any] struct {
	value    T
	size     int
	sequence uint64
}

// New returns a queue whose items' sizes add up to at most limit.
func New[T any](limit int) *Queue[T] {
	return &Queue[T]{limit: limit, byNamespace: map[string]*backlog[T]{}}
}

// Len is the number of items that are waiting.
func (q *Queue[T]) Len() int { return q.length }

// Add queues a value, and returns how many items were dropped. In a full queue, a namespace that would pass its share
// loses this value. Any other pushes out the newest items of the namespace that holds the most.
func (q *Queue[T]) Add(namespace string, value T, size int) (dropped int) {
	own, sharers := q.byNamespace[namespace], len(q.turns)
	if own == nil {
		own, sharers = &backlog[T]{namespace: namespace}, sharers+1
	}
	if q.size+size > q.limit && own.size+size > q.limit/sharers {
		return 1
	}
	for ; q.size+size > q.limit; dropped++ {
		largest := slices.MaxFunc(q.turns, func(a, b *backlog[T]) int { return cmp.Compare(a.size, b.size) })
		last := len(largest.items) - 1
		q.release(largest, last)
		largest.items = largest.items[:last]
	}
	if q.byNamespace[namespace] == nil {
		q.byNamespace[namespace], q.turns = own, append(q.turns, own)
	}
	own.items = append(own.items, item[T]{value, size, q.added})
	own.size += size
	q.size += size
	q.length++
	q.added++
	return dropped
}

// Take removes up to n values, one from each namespace in turn, and returns them in the order in which they were added.
func (q *Queue[T]) Take(n int) []T {
	var taken []item[T]
	for len(taken) < n && len(q.turns) > 0 {
		b := q.turns[0]
		q.turns = q.turns[1:]
		if len(b.items) > 0 { // Add may have pushed out all of them
			taken = append(taken, q.release(b, 0))
			b.items = b.items[1:]
		}
		if len(b.items) > 0 {
			q.turns = append(q.turns, b)
		} else {
			delete(q.byNamespace, b.namespace)
		}
	}
	slices.SortFunc(taken, func(a, b item[T]) int { return cmp.Compare(a.sequence, b.sequence) })
	var values []T
	for _, it := range taken {
		values = append(values, it.value)
	}
	return values
}

// release gives back the room of a backlog's item, and returns the item. The caller cuts its place off the backlog.
func (q *Queue[T]) release(b *backlog[T], index int) item[T] {
	it := b.items[index]
	b.items[index] = item[T]{}
	b.size -= it.size
	q.size -= it.size
	q.length--
	return it
}
