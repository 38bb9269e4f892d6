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

// pendingReply is a request that has gone to the broker and has not been answered yet.
type pendingReply struct {
	correlation int32 // the id that the gateway gave the request, not the client's
	// call is set where a handler waits for the reply: it may merge refusals in, or have sent the request itself.
	// Otherwise the reply loop passes the reply on. An answer that is wholly local needs no entry, since its handler
	// waits for the queue to empty.
	call *pendingCall
	api.Forwarded
	size          int
	started, sent time.Duration
}

// queue holds the pending replies in request order. The handler adds, and the reply loop removes.
type queue struct {
	mu           sync.Mutex
	changed      sync.Cond
	ring         []pendingReply
	first, count int
	closed       bool
}

// push adds an entry. If the queue is full it waits for room, and calls flush first: the requests that fill the queue
// may not have been sent yet.
func (q *queue) push(e *pendingReply, flush func() error) error {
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
		grown := make([]pendingReply, max(1, 2*q.count))
		copy(grown[copy(grown, q.ring[q.first:]):], q.ring[:q.first])
		q.ring, q.first = grown, 0
	}
	q.ring[(q.first+q.count)%len(q.ring)] = *e
	q.count++
	return nil
}

// peek copies the oldest entry to e, and returns how many there are.
func (q *queue) peek(e *pendingReply) int {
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
	q.ring[q.first] = pendingReply{}
	q.first = (q.first + 1) % len(q.ring)
	q.count--
	if q.count == 0 || q.count == maxInFlight/2 {
		q.changed.Broadcast()
	}
}

func (q *queue) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.count
}

// awaitEmpty returns once every pending reply has been written to the client, or with an error once that cannot happen.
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

// eachLeft visits the entries of a closed queue, whose replies will not come. Only the reply loop may call it, as the
// last thing it does. Nothing changes the queue by then, so it takes no lock.
func (q *queue) eachLeft(visit func(*pendingReply)) {
	for i := range q.count {
		visit(&q.ring[(q.first+i)%len(q.ring)])
	}
}
