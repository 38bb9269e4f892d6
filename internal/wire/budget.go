package wire

import (
	"errors"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
)

// ErrCancelled is what a wait for memory returns when its connection closes.
var ErrCancelled = errors.New("the connection closed while it waited for memory")

// Priority is what memory is wanted for. A later claim may use more of the budget than an earlier one.
type Priority uint8

// The claims.
const (
	LargeRequest Priority = iota
	SmallRequest          // up to smallRequest, so that very large requests cannot starve ordinary ones
	Reply                 // so that requests cannot block the replies that would let them go on
)

// smallRequest holds the largest batch that Kafka takes by default, with room to spare.
const smallRequest = 2 << 20

// RequestPriority is the claim of a request frame of that size.
func RequestPriority(size int) Priority {
	if size <= smallRequest {
		return SmallRequest
	}
	return LargeRequest
}

// ReplyPriority is the claim of a reply that is held whole. A large one takes its turn with the large requests, so that
// clients which ask for such replies and do not read them leave the reserves alone.
func ReplyPriority(size int) Priority {
	if size <= smallRequest {
		return Reply
	}
	return LargeRequest
}

// Budget bounds the memory that all connections hold for frames.
//
// One largest request is kept back as a lifeline. When memory runs out, the connection that has held some for
// longest gets it, and can finish its frame whatever the others hold. So partial frames never deadlock.
// While holders are being closed for stalling, the newest gets it instead, or it would wait for each of a crowd of
// stalled ones to be found out in turn.
type Budget struct {
	limits [Reply + 1]int

	mu       sync.Mutex
	used     int // without the lifeline
	lifeline *Account
	waiters  []*waiter // smallest first, then in order of arrival
	holders  map[*Account]struct{}
	clock    uint64
	wary     int // calls of Tend for which the newest goes first

	buffers bufferPool
	batches FreeList[batchOfSpans]
	records FreeList[gathered]
	pipes   pipePool
}

// NewBudget shares size bytes, which must be at least twice maxRequest.
func NewBudget(size, maxRequest int) *Budget {
	b := &Budget{holders: map[*Account]struct{}{}}
	b.Resize(size, maxRequest)
	return b
}

// Resize changes the limits. What is held stays held.
func (b *Budget) Resize(size, maxRequest int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	shared := size - maxRequest
	b.limits = [...]int{LargeRequest: shared / 8 * 6, SmallRequest: shared / 8 * 7, Reply: shared}
	b.grant()
}

// InUse is the bytes that are held.
func (b *Budget) InUse() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lifeline != nil {
		return b.used + b.lifeline.overdrawn
	}
	return b.used
}

// Close frees what is kept for reuse. Every holder must have left.
func (b *Budget) Close() {
	b.buffers.trim(true)
	b.pipes.trim(true)
}

// Account is one connection's share of a Budget.
type Account struct {
	budget *Budget
	evict  func()
	moved  atomic.Int64 // bytes through the connection's sockets

	// The budget's lock guards the rest.
	held, overdrawn int
	since           uint64 // when held last rose from zero
	waits           int
	cancelled       bool
	progress
}

type waiter struct {
	holder *Account
	bytes  int
	claim  Priority
	done   chan error
}

// NewAccount adds a holder. Evict must close the connection without waiting for its goroutines.
func (b *Budget) NewAccount(evict func()) *Account {
	h := &Account{budget: b, evict: evict}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.holders[h] = struct{}{}
	return h
}

// BytesMoved counts the bytes that the connection has read and written.
func (h *Account) BytesMoved() int64 { return h.moved.Load() }

// Waiting reports whether the connection is waiting for memory.
func (h *Account) Waiting() bool {
	h.budget.mu.Lock()
	defer h.budget.mu.Unlock()
	return h.waits > 0
}

// Charge takes n bytes from the budget, and waits until they are there.
func (h *Account) Charge(n int, claim Priority) error {
	b := h.budget
	b.mu.Lock()
	if h.cancelled {
		b.mu.Unlock()
		return ErrCancelled
	}
	if b.take(h, n, claim) {
		b.mu.Unlock()
		return nil
	}
	w := &waiter{holder: h, bytes: n, claim: claim, done: make(chan error, 1)}
	if h.held == 0 && h.waits == 0 {
		b.clock++
		h.since = b.clock
	}
	h.waits++
	at := sort.Search(len(b.waiters), func(i int) bool { return b.waiters[i].bytes > n })
	b.waiters = slices.Insert(b.waiters, at, w)
	b.grant()
	b.mu.Unlock()
	return <-w.done
}

func (h *Account) tryCharge(n int, claim Priority) bool {
	h.budget.mu.Lock()
	defer h.budget.mu.Unlock()
	return h.budget.take(h, n, claim)
}

// Release gives n charged bytes back.
func (h *Account) Release(n int) {
	b := h.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	repaid := min(n, h.overdrawn)
	h.overdrawn -= repaid
	h.held -= n
	b.used -= n - repaid
	if b.lifeline == h && h.overdrawn == 0 {
		b.lifeline = nil
	}
	b.grant()
}

// pressed reports whether memory that could be kept for the next frame should go back instead.
func (h *Account) pressed() bool {
	h.budget.mu.Lock()
	defer h.budget.mu.Unlock()
	return len(h.budget.waiters) > 0 || h.overdrawn > 0
}

// Close ends the holder's waits, now and later. What it holds must still be released.
func (h *Account) Close() {
	b := h.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	h.cancelled = true
	delete(b.holders, h)
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
		if w.holder == h {
			w.finish(ErrCancelled)
		}
		return w.holder == h
	})
}

func (w *waiter) finish(err error) {
	w.holder.waits--
	w.done <- err
}

func (b *Budget) take(h *Account, n int, claim Priority) bool {
	switch {
	case b.lifeline == h:
		h.overdrawn += n
	case b.used+n <= b.limits[claim]:
		b.used += n
	default:
		return false
	}
	if h.held == 0 && h.waits == 0 {
		b.clock++
		h.since = b.clock
	}
	h.held += n
	return true
}

// grant serves the waiters that fit, and hands a free lifeline to one of the rest.
func (b *Budget) grant() {
	for len(b.waiters) > 0 {
		var next *Account
		b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
			if b.take(w.holder, w.bytes, w.claim) {
				w.finish(nil)
				return true
			}
			if next == nil || (w.holder.since < next.since) != (b.wary > 0) {
				next = w.holder
			}
			return false
		})
		if next == nil || b.lifeline != nil {
			return
		}
		b.lifeline = next
	}
}
