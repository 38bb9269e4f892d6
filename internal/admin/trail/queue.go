package trail

import (
	"sync"
	"time"

	"github.com/topicwarden/topicwarden/internal/fairqueue"
)

// Queue carries entries from connections' goroutines, which must never wait, to the one that delivers them.
// Namespaces share its room and take turns, and each one's entries stay in order.
type Queue struct {
	changed chan struct{} // wakes Take

	mu      sync.Mutex
	entries *fairqueue.Queue[*Entry]
	closed  bool
}

// NewQueue returns a queue that holds up to size entries.
func NewQueue(size int) *Queue {
	return &Queue{changed: make(chan struct{}, 1), entries: fairqueue.New[*Entry](size)}
}

// Offer adds e, which must not change afterwards. It returns how many entries were dropped because the queue is full
// or closed: none, e, or one of a namespace that holds more than its share.
func (q *Queue) Offer(e *Entry) (dropped int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return 1
	}
	q.wake()
	return q.entries.Add(e.Namespace, e, 1)
}

// Close refuses further entries. Those already queued can still be taken.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.wake()
}

func (q *Queue) wake() {
	select {
	case q.changed <- struct{}{}:
	default:
	}
}

// Take waits for an entry, and then up to linger for a full batch. It returns nil once the queue is closed and empty.
func (q *Queue) Take(maxBatch int, linger time.Duration) []*Entry {
	q.await(1, nil)
	q.await(maxBatch, time.After(linger))
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.entries.Take(maxBatch)
}

// await returns once count entries are waiting, the queue is closed, or the deadline has come.
func (q *Queue) await(count int, deadline <-chan time.Time) {
	for !q.hasOrIsClosed(count) {
		select {
		case <-q.changed:
		case <-deadline:
			return
		}
	}
}

func (q *Queue) hasOrIsClosed(count int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.closed || q.entries.Len() >= count
}
