package api

import (
	"sync"
	"time"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// rateLimiter is a debt that is paid off at a rate.
type rateLimiter struct {
	mu   sync.Mutex
	debt float64 // in the rate's unit, so that a new rate applies to it at once
	asOf time.Time
	paid float64 // since takeDemand
}

// payOff brings the debt up to now, and returns how long the rest takes. The caller holds the lock.
func (m *rateLimiter) payOff(rate snapshot.Rate, now time.Time) time.Duration {
	if now.After(m.asOf) {
		paid := min(now.Sub(m.asOf).Seconds()*float64(rate), m.debt)
		m.debt, m.paid, m.asOf = m.debt-paid, m.paid+paid, now
	}
	return rate.DurationOf(int(m.debt))
}

// reserve returns how long the debt takes to pay off, and adds amount to it unless that is longer than most.
func (m *rateLimiter) reserve(rate snapshot.Rate, amount int, most time.Duration, now time.Time) (ahead time.Duration, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ahead = m.payOff(rate, now)
	if ahead <= most {
		m.debt += float64(amount)
	}
	return ahead, ahead <= most
}
