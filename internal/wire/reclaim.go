package wire

import (
	"cmp"
	"slices"
	"time"
)

// ReclaimEvery is how often Reclaim must be called.
const ReclaimEvery = 250 * time.Millisecond

// A tick is one call of Reclaim. While others wait for memory, an account that moves less than slowBytes in slowTicks
// may be evicted. One that is itself waiting for memory cannot make progress, so it gets waitingTicks, after which its
// client has given up anyway.
const (
	slowTicks    = 6
	waitingTicks = 120
	slowBytes    = 96 << 10
)

// progress is what Reclaim remembers of an account.
type progress struct {
	mark         int64 // bytes moved when it last held nothing or had made enough progress
	slow, waited int   // ticks since then
}

// Reclaim evicts the accounts that make least progress while others wait, and frees buffers and pipes long unused.
func (b *Budget) Reclaim() {
	for _, a := range b.pickEvictions() {
		a.evict()
	}
	b.buffers.trim(false)
	b.pipes.trim(false)
}

// pickEvictions updates each account's progress, and returns as many slow accounts, slowest first, as must be closed
// to serve every waiter.
func (b *Budget) pickEvictions() []*Account {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.newestFirst = max(b.newestFirst-1, 0)
	if b.used == 0 && b.reserveOwner == nil {
		return nil
	}
	var slow []*Account
	for a := range b.accounts {
		switch moved := a.BytesMoved(); {
		case a.held == 0 || moved-a.mark >= slowBytes:
			a.progress = progress{mark: moved}
		case a.waits > 0:
			a.slow = 0
			a.waited++
		default:
			a.slow++
		}
		if (a.slow >= slowTicks || a.waited >= waitingTicks) && len(b.waiters) > 0 {
			slow = append(slow, a)
		}
	}
	if len(slow) > 0 {
		b.newestFirst = 2 * slowTicks
	}
	slices.SortFunc(slow, func(x, y *Account) int {
		return cmp.Or(cmp.Compare(x.BytesMoved()-x.mark, y.BytesMoved()-y.mark), cmp.Compare(y.held, x.held))
	})
	wanted := 0
	for _, w := range b.waiters {
		wanted = max(wanted, b.used-b.limits[w.priority]) + w.bytes
	}
	for i, a := range slow {
		if wanted <= 0 {
			return slow[:i]
		}
		wanted -= a.held
	}
	return slow
}
