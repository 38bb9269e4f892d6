package trail

import (
	"sync"
	"time"
)

// Queue carries entries from connections' goroutines, which must never wait, to the one that delivers them.
type Queue struct {
	entries chan *Entry

	mu     sync.Mutex
	closed bool
}

// NewQueue returns a queue that holds up to size entries.
func NewQueue(size int) *Queue { return &Queue{entries: make(chan *Entry, size)} }

// Offer adds e, which must not change afterwards. It returns false if the queue is full or closed.
func (q *Queue) Offer(e *Entry) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return false
	}
	select {
	case q.entries <- e:
		return true
	default:
		return false
	}
}

// Close refuses further entries. Those already queued can still be taken.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.closed = true
		close(q.entries)
	}
}

// Take waits for an entry, and then up to linger for a full batch. It returns nil once the queue is closed and empty.
func (q *Queue) Take(maxBatch int, linger time.Duration) []*Entry {
	var batch []*Entry
	var deadline <-chan time.Time
	for len(batch) < maxBatch {
		select {
		case e, open := <-q.entries:
			if !open {
				return batch
			}
			batch = append(batch, e)
			if deadline == nil {
				deadline = time.After(linger)
			}
		case <-deadline:
			return batch
		}
	}
	return batch
}
