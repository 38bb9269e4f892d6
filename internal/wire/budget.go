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

// Priority is what memory is wanted for. A higher priority may use more of the budget than a lower one.
type Priority uint8

// The priorities, lowest first.
const (
	LargeRequest Priority = iota
	SmallRequest          // up to smallRequest, so that very large requests cannot starve ordinary ones
	Reply                 // so that requests cannot block the replies that would let them go on
)

// smallRequest holds the largest batch that Kafka takes by default, with room to spare.
const smallRequest = 2 << 20

// RequestPriority is the priority of a request frame of that size.
func RequestPriority(size int) Priority {
	if size <= smallRequest {
		return SmallRequest
	}
	return LargeRequest
}

// ReplyPriority is the priority of a reply that is held whole. A large one has that of large requests, so that clients
// which ask for such replies and do not read them cannot use up the room kept for small requests and replies.
func ReplyPriority(size int) Priority {
	if size <= smallRequest {
		return Reply
	}
	return LargeRequest
}

// Budget bounds the memory that all connections hold for frames.
//
// Room for one request of the largest size is kept as a reserve. When memory runs out, the waiting connection that has
// held memory for longest gets the reserve, and can finish its frame whatever the others hold. So partial frames never
// deadlock. While connections are being closed for stalling, the newest gets it instead: otherwise it would wait while
// each of many stalled connections got the reserve, timed out and was closed.
type Budget struct {
	limits [Reply + 1]int

	mu           sync.Mutex
	used         int // without the reserve
	reserveOwner *Account
	waiters      []*waiter // smallest first, then in order of arrival
	accounts     map[*Account]struct{}
	clock        uint64 // a counter that orders accounts by when they began to hold memory
	newestFirst  int    // for how many more calls of Reclaim the newest account gets the reserve

	buffers    bufferPool
	inlines    FreeList[inlineBuffer]
	queues     FreeList[writeQueue]
	tlsBuffers FreeList[tlsBuffer]
	pipes      pipePool
}

// NewBudget shares size bytes, which must be at least twice maxRequest.
func NewBudget(size, maxRequest int) *Budget {
	b := &Budget{accounts: map[*Account]struct{}{}}
	b.Resize(size, maxRequest)
	return b
}

// Resize changes the limits. What is held stays held.
func (b *Budget) Resize(size, maxRequest int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	shared := size - maxRequest
	b.limits = [...]int{LargeRequest: shared / 8 * 6, SmallRequest: shared / 8 * 7, Reply: shared}
	b.serveWaiters()
}

// InUse is the bytes that are held.
func (b *Budget) InUse() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reserveOwner != nil {
		return b.used + b.reserveOwner.fromReserve
	}
	return b.used
}

// Close frees what is kept for reuse. Every account must have released its memory.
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
	held, fromReserve int
	since             uint64 // the budget's clock when held last rose from zero
	waits             int    // calls of Charge that are blocked
	cancelled         bool
	progress
}

type waiter struct {
	account  *Account
	bytes    int
	priority Priority
	done     chan error
}

// NewAccount opens an account for one connection. Evict must close the connection without waiting for its goroutines.
func (b *Budget) NewAccount(evict func()) *Account {
	a := &Account{budget: b, evict: evict}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.accounts[a] = struct{}{}
	return a
}

// BytesMoved counts the bytes that the connection has read and written.
func (a *Account) BytesMoved() int64 { return a.moved.Load() }

// Waiting reports whether the connection is waiting for memory.
func (a *Account) Waiting() bool {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return a.waits > 0
}

// Charge takes n bytes from the budget, and waits until they are there.
func (a *Account) Charge(n int, priority Priority) error {
	b := a.budget
	b.mu.Lock()
	if a.cancelled {
		b.mu.Unlock()
		return ErrCancelled
	}
	taken := b.tryTake(a, n, priority)
	if taken {
		b.mu.Unlock()
		return nil
	}
	w := &waiter{account: a, bytes: n, priority: priority, done: make(chan error, 1)}
	if a.held == 0 && a.waits == 0 {
		b.clock++
		a.since = b.clock
	}
	a.waits++
	at := sort.Search(len(b.waiters), func(i int) bool { return b.waiters[i].bytes > n })
	b.waiters = slices.Insert(b.waiters, at, w)
	b.serveWaiters()
	b.mu.Unlock()
	return <-w.done
}

// TryCharge takes n bytes from the budget if that needs no wait.
func (a *Account) TryCharge(n int, priority Priority) bool {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return a.budget.tryTake(a, n, priority)
}

// hasRoom reports whether n bytes could be charged at this moment without a wait.
func (b *Budget) hasRoom(n int, priority Priority) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used+n <= b.limits[priority]
}

// Release gives n charged bytes back.
func (a *Account) Release(n int) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	repaid := min(n, a.fromReserve)
	a.fromReserve -= repaid
	a.held -= n
	b.used -= n - repaid
	if b.reserveOwner == a && a.fromReserve == 0 {
		b.reserveOwner = nil
	}
	b.serveWaiters()
}

// underPressure reports whether memory is short, so that a buffer should be released and not kept for the next frame.
func (a *Account) underPressure() bool {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return len(a.budget.waiters) > 0 || a.fromReserve > 0
}

// Close ends the account's waits, now and later. What it holds must still be released.
func (a *Account) Close() {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	a.cancelled = true
	delete(b.accounts, a)
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
		if w.account == a {
			w.finish(ErrCancelled)
		}
		return w.account == a
	})
}

func (w *waiter) finish(err error) {
	w.account.waits--
	w.done <- err
}

// tryTake charges n bytes to a if they fit, or if a has the reserve. The caller holds the lock.
func (b *Budget) tryTake(a *Account, n int, priority Priority) bool {
	switch {
	case b.reserveOwner == a:
		a.fromReserve += n
	case b.used+n <= b.limits[priority]:
		b.used += n
	default:
		return false
	}
	if a.held == 0 && a.waits == 0 {
		b.clock++
		a.since = b.clock
	}
	a.held += n
	return true
}

// serveWaiters charges and wakes the waiters that fit. If the reserve is free, it goes to one of the rest. The caller
// holds the lock.
func (b *Budget) serveWaiters() {
	for len(b.waiters) > 0 {
		var next *Account
		b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
			taken := b.tryTake(w.account, w.bytes, w.priority)
			if taken {
				w.finish(nil)
				return true
			}
			if next == nil || (w.account.since < next.since) != (b.newestFirst > 0) {
				next = w.account
			}
			return false
		})
		if next == nil || b.reserveOwner != nil {
			return
		}
		b.reserveOwner = next
	}
}
