package wire

import (
	"math/bits"
	"slices"
	"sync"
)

// Buffers are mapped outside the Go heap, so that only the pages which bytes have reached take memory, and the
// garbage collector never sees them. Their sizes are powers of two.
const (
	smallestBufferBits = 15
	largestPooledBits  = 23
	// pooledBytes bounds the memory of buffers that wait for reuse. It is outside the budget.
	pooledBytes = 32 << 20
	// maxUnusedTicks is how many calls of Reclaim a buffer or pipe may lie unused.
	maxUnusedTicks = 40
)

type buffer struct {
	bytes    []byte
	resident int // how far it may have been written, which is what its account is charged
	unused   int // calls of Reclaim since it was put in the pool
}

type bufferPool struct {
	mu       sync.Mutex
	free     [largestPooledBits + 1][]*buffer
	resident int
}

func sizeBits(size int) int { return max(bits.Len(uint(size-1)), smallestBufferBits) }

// getBuffer returns a buffer of size bytes, of which at least the first charged bytes are charged to a. It waits for
// the budget before it takes a buffer from the pool, so that it keeps none from other connections while it waits.
func (a *Account) getBuffer(size, charged int, priority Priority) (*buffer, error) {
	if err := a.Charge(charged, priority); err != nil {
		return nil, err
	}
	b, err := a.budget.buffers.get(size)
	if err != nil {
		a.Release(charged)
		return nil, err
	}
	fits := true
	if extra := b.resident - charged; extra > 0 {
		fits = a.TryCharge(extra, priority)
	}
	if !fits {
		unmapMemory(b.bytes) // an earlier frame left more of it resident than there is room for
		if b.bytes, err = mapMemory(len(b.bytes)); err != nil {
			a.Release(charged)
			return nil, err
		}
		b.resident = 0
	}
	b.resident = max(b.resident, charged)
	return b, nil
}

func (p *bufferPool) get(size int) (*buffer, error) {
	class := sizeBits(size)
	if class <= largestPooledBits {
		p.mu.Lock()
		if n := len(p.free[class]); n > 0 {
			b := p.free[class][n-1]
			p.free[class] = p.free[class][:n-1]
			p.resident -= b.resident
			p.mu.Unlock()
			return b, nil
		}
		p.mu.Unlock()
		size = 1 << class
	}
	bytes, err := mapMemory(size)
	if err != nil {
		return nil, err
	}
	return &buffer{bytes: bytes}, nil
}

func (p *bufferPool) put(b *buffer) {
	class := sizeBits(len(b.bytes))
	p.mu.Lock()
	keep := class <= largestPooledBits && p.resident+b.resident <= pooledBytes && b.resident > 0
	if keep {
		b.unused = 0
		p.resident += b.resident
		p.free[class] = append(p.free[class], b)
	}
	p.mu.Unlock()
	if !keep {
		unmapMemory(b.bytes)
	}
}

// trim frees the buffers that have been unused for maxUnusedTicks calls, or all of them.
func (p *bufferPool) trim(all bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for class := range p.free {
		p.free[class] = slices.DeleteFunc(p.free[class], func(b *buffer) bool {
			b.unused++
			if b.unused < maxUnusedTicks && !all {
				return false
			}
			p.resident -= b.resident
			unmapMemory(b.bytes)
			return true
		})
	}
}
