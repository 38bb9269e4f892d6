package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"
)

// releaseAfterBursts returns memory to the operating system once a burst of new connections is over, as after a
// restart. The data lane allocates nothing, so the next garbage collection could be minutes away.
func releaseAfterBursts(ctx context.Context) {
	const burst = 1000 // goroutines, at two a connection
	ticker := time.NewTicker(500 * time.Millisecond)
	defer ticker.Stop()
	baseline := runtime.NumGoroutine()
	for last := baseline; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := runtime.NumGoroutine()
		if now-baseline >= burst && now-last < burst/20 {
			debug.FreeOSMemory()
			baseline = now
		}
		baseline, last = min(baseline, now), now
	}
}
