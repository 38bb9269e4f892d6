package auth

import (
	"net/netip"
	"testing"
	"time"
)

func TestFailuresAreSlowedBySourceAndForgotten(t *testing.T) {
	var backoff LoginBackoff
	now := time.Now()
	for _, step := range []struct {
		from        string
		after, want time.Duration
	}{
		{"192.0.2.1", 0, firstDelay},
		{"::ffff:192.0.2.1", 0, 2 * firstDelay},
		{"192.0.2.2", 0, firstDelay},
		{"2001:db8::1", 0, firstDelay},
		{"2001:db8::2", 0, 2 * firstDelay},
		{"192.0.2.1", failureMemory, 4 * firstDelay},
		{"192.0.2.1", 0, 8 * firstDelay},
		{"192.0.2.1", 0, 16 * firstDelay},
		{"192.0.2.1", 0, maxDelay},
		{"192.0.2.1", 2 * failureMemory, firstDelay},
	} {
		now = now.Add(step.after)
		if got := backoff.Failed(netip.MustParseAddr(step.from), now); got != step.want {
			t.Fatalf("%+v: got %v", step, got)
		}
	}
}

func TestTheBackoffRemembersABoundedNumberOfSources(t *testing.T) {
	var backoff LoginBackoff
	now, from := time.Now(), netip.MustParseAddr("10.0.0.0")
	for range 3 * maxSources {
		from = from.Next()
		backoff.Failed(from, now)
	}
	if held := len(backoff.recent) + len(backoff.older); held > 2*maxSources {
		t.Fatalf("holds %d", held)
	}
}
