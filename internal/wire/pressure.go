package wire

import (
	"cmp"
	"slices"
	"time"
)

// ReclaimEvery is how often Tend must be called.
const ReclaimEvery = 250 * time.Millisecond

// While others wait for memory, a holder that moves less than slowBytes in slowTends calls of Tend may be closed.
// One that is itself waiting is not to blame for standing still, and has waitingTends, after which its client has
// given up anyway.
const (
	slowTends    = 6
	waitingTends = 120
	slowBytes    = 96 << 10
)

// progress is what Tend remembers of a holder.
type progress struct {
	mark         int64 // bytes moved when it was last seen to be well
	slow, waited int   // calls of Tend since then
}

// Reclaim closes the holders that make least progress while others wait, and frees what has lain unused.
func (b *Budget) Reclaim() {
	for _, h := range b.laggards() {
		h.evict()
	}
	b.buffers.trim(false)
	b.pipes.trim(false)
}

// laggards picks slow holders, slowest first, until closing them would serve every waiter.
func (b *Budget) laggards() []*Account {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.wary = max(b.wary-1, 0)
	if b.used == 0 && b.lifeline == nil {
		return nil
	}
	var slow []*Account
	for h := range b.holders {
		switch moved := h.BytesMoved(); {
		case h.held == 0 || moved-h.mark >= slowBytes:
			h.progress = progress{mark: moved}
		case h.waits > 0:
			h.slow = 0
			h.waited++
		default:
			h.slow++
		}
		if (h.slow >= slowTends || h.waited >= waitingTends) && len(b.waiters) > 0 {
			slow = append(slow, h)
		}
	}
	if len(slow) > 0 {
		b.wary = 2 * slowTends
	}
	slices.SortFunc(slow, func(x, y *Account) int {
		return cmp.Or(cmp.Compare(x.BytesMoved()-x.mark, y.BytesMoved()-y.mark), cmp.Compare(y.held, x.held))
	})
	wanted := 0
	for _, w := range b.waiters {
		wanted = max(wanted, b.used-b.limits[w.claim]) + w.bytes
	}
	for i, h := range slow {
		if wanted <= 0 {
			return slow[:i]
		}
		wanted -= h.held
	}
	return slow
}
