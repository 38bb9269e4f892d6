package auth

import (
	"net/netip"
	"sync"
	"time"
)

const (
	firstDelay = 100 * time.Millisecond // Kafka's connection.failed.authentication.delay.ms
	maxDelay   = 3 * time.Second
	// failureMemory is how long failures are remembered, at least. They are forgotten after twice that.
	failureMemory = time.Minute
	maxSources    = 1 << 14
)

// LoginBackoff slows failed logins: the answer to each further failure from one source takes twice as long. It never
// holds up a good login, since many clients may share an address. The zero value is ready.
type LoginBackoff struct {
	mu            sync.Mutex
	recent, older map[netip.Prefix]time.Duration // each source's last delay, in two generations
	rotated       time.Time
}

// Failed records a failure and returns how long to delay its answer.
func (b *LoginBackoff) Failed(from netip.Addr, now time.Time) time.Duration {
	bits := 64 // one IPv6 host has a whole /64
	if from = from.Unmap(); from.Is4() {
		bits = 32
	}
	source, _ := from.Prefix(bits) // no valid address makes this fail

	b.mu.Lock()
	defer b.mu.Unlock()
	if age := now.Sub(b.rotated); age >= failureMemory || len(b.recent) >= maxSources {
		b.older, b.recent, b.rotated = b.recent, map[netip.Prefix]time.Duration{}, now
		if age >= 2*failureMemory {
			b.older = nil
		}
	}
	delay := min(max(firstDelay, 2*b.recent[source], 2*b.older[source]), maxDelay)
	b.recent[source] = delay
	return delay
}
