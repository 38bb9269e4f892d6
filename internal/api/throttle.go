package api

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Rates work as a broker's quotas do (KIP-219): the bytes go through, the reply says how long to hold off, and the
// connection is not read for that long in case the client ignores it. Nothing is dropped.
const (
	// burst is how far ahead of its rate a namespace may be without a pause.
	burst = 250 * time.Millisecond
	// maxPause stays well under clients' request timeouts, which are 30 seconds by default.
	maxPause = 10 * time.Second
	// maxDebt bounds how long an overload is paid for after it has ended.
	maxDebt = time.Minute
)

// rateLimiter paces one direction of one namespace's traffic.
type rateLimiter struct {
	mu        sync.Mutex
	paidUntil time.Time // when the bytes so far will have been paid for
}

// take counts bytes, and returns how long their sender must pause.
func (m *rateLimiter) take(rate snapshot.Rate, bytes int, now time.Time) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	debt := min(max(m.paidUntil.Sub(now), 0)+rate.DurationOf(bytes), maxDebt)
	m.paidUntil = now.Add(debt)
	return min(max(debt-burst, 0), maxPause)
}

// throttle counts bytes against the namespace's rate for an API, and returns the throttle time for the reply.
func (s *Session) throttle(ns *Namespace, key kmsg.Key, bytes int) (millis int32) {
	rate, m := ns.config.FetchRate, &ns.fetched
	if key == kmsg.Produce {
		rate, m = ns.config.ProduceRate, &ns.produced
	}
	if rate == 0 {
		return 0
	}
	now := time.Now()
	pause := m.take(rate, bytes, now)
	if pause < time.Millisecond {
		return 0
	}
	s.pauseUntil.Store(now.Add(pause).UnixNano())
	ns.traffic.Throttled(int16(key), pause)
	return int32(pause.Milliseconds())
}

// ThrottlePause is how long the connection must wait before its next request is handled.
func (s *Session) ThrottlePause() time.Duration {
	if s.pauseUntil.Load() == 0 {
		return 0
	}
	return min(time.Until(time.Unix(0, s.pauseUntil.Swap(0))), maxPause)
}

// fetchLimit is the most that one reply should hold under the namespace's rate, a second's worth, and at most limit.
// A broker sends one batch whatever the limit, so consumers still make progress.
func (ns *Namespace) fetchLimit(limit int32) int32 {
	if ns.config.FetchRate == 0 {
		return limit
	}
	return int32(min(int64(ns.config.FetchRate), int64(limit)))
}
