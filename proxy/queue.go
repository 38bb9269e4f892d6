package proxy

import (
	"errors"
	"sync"
	"time"

	"github.com/topicwarden/topicwarden/internal/api"
)

// maxInFlight is the most requests of one connection that wait for the broker. At that, the client is not read.
const maxInFlight = 256

var errQueueClosed = errors.New("the upstream connection has ended")

// entry is a request whose reply the broker owes.
type entry struct {
	correlation int32 // the gateway's
	// call is set where a handler waits for the reply: it may merge refusals in, or have sent the request itself.
	// Otherwise the reply loop passes the reply on. An answer that is wholly local needs no entry, since its handler
	// waits for the queue to empty.
	call *call
	api.Forwarded
	size          int
	started, sent time.Duration
}

// queue holds entries in request order. The handler adds, and the reply loop removes.
type queue struct {
	mu           sync.Mutex
	changed      sync.Cond
	ring         []entry
	first, count int
	closed       bool
}

// push waits for room, and calls flush before it does: the requests that fill the queue may not have left yet.
func (q *queue) push(e *entry, flush func() error) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.count == maxInFlight {
		q.mu.Unlock()
		err := flush()
		q.mu.Lock()
		if err != nil {
			return err
		}
		for q.count > maxInFlight/2 && !q.closed {
			q.changed.Wait()
		}
	}
	if q.closed {
		return errQueueClosed
	}
	if q.count == len(q.ring) {
		grown := make([]entry, max(1, 2*q.count))
		copy(grown[copy(grown, q.ring[q.first:]):], q.ring[:q.first])
		q.ring, q.first = grown, 0
	}
	q.ring[(q.first+q.count)%len(q.ring)] = *e
	q.count++
	return nil
}

// peek copies the oldest entry to e, and returns how many there are.
func (q *queue) peek(e *entry) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.count > 0 {
		*e = q.ring[q.first]
	}
	return q.count
}

func (q *queue) pop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ring[q.first] = entry{}
	q.first = (q.first + 1) % len(q.ring)
	if q.count--; q.count == 0 || q.count == maxInFlight/2 {
		q.changed.Broadcast()
	}
}

func (q *queue) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.count
}

// awaitEmpty returns once every reply that was due has been written to the client, or never will be.
func (q *queue) awaitEmpty() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.count > 0 {
		if q.closed {
			return errQueueClosed
		}
		q.changed.Wait()
	}
	return nil
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.changed.Broadcast()
}

// failCalls wakes the handler that waits on a closed queue. Only the reply loop may, as the last thing it does.
func (q *queue) failCalls() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i := range q.count {
		if e := &q.ring[(q.first+i)%len(q.ring)]; e.call != nil {
			close(e.call.done)
		}
	}
}
