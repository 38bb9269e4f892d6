package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"
)

// releaseAfterBursts gives back the garbage of a burst of new connections once it is over, as after a restart. The
// data lane allocates nothing, so no collection would come to do it for minutes.
func releaseAfterBursts(ctx context.Context) {
	const burst = 1000 // goroutines, at two a connection
	ticker := time.NewTicker(500 * time.Millisecond)
	defer ticker.Stop()
	settled := runtime.NumGoroutine()
	for last := settled; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := runtime.NumGoroutine()
		if now-settled >= burst && now-last < burst/20 {
			debug.FreeOSMemory()
			settled = now
		}
		settled, last = min(settled, now), now
	}
}
