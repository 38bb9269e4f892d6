package main

import (
	"fmt"
	"io"
	"time"

	"github.com/topicwarden/topicwarden/internal/governance"
)

const progressEvery = 2 * time.Second

// progressLines returns a callback that writes a progress line to w at most once per interval, so a short run prints
// none.
func progressLines(w io.Writer, interval time.Duration) governance.Progress {
	last := time.Now()
	return func(stage string, done, total int) {
		if time.Since(last) >= interval {
			last = time.Now()
			_, _ = fmt.Fprintf(w, "%s %d of %d\n", stage, done, total)
		}
	}
}
