package rig

import (
	"fmt"
	"os"
	"testing"

	"go.uber.org/goleak"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// Main is a suite's TestMain. It fails the suite if a goroutine outlives the tests. Unlike goleak.VerifyTestMain, it
// waits long enough for a busy machine.
func Main(m *testing.M) {
	if code := m.Run(); code != 0 {
		os.Exit(code)
	}
	saramaMeters := goleak.IgnoreTopFunction("github.com/rcrowley/go-metrics.(*meterArbiter).tick") // it cannot be stopped
	if err := testkit.Poll(testkit.Timeout, func() error { return goleak.Find(saramaMeters) }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
