// Package ports hands out loopback ports to tests that must name a port before they bind it.
package ports

import (
	"math/rand/v2"
	"net"
	"testing"
)

// Below the ephemeral range of every common system, so no outgoing connection takes a port that was handed out.
const (
	lowest  = 10000
	highest = 32000
)

// Range returns the first of n consecutive free TCP ports on 127.0.0.1. They are the caller's until t ends: no other
// call gets them, in this process or another, even while nothing listens on them.
func Range(t testing.TB, n int) int {
	t.Helper()
	if n < 1 || n > highest-lowest {
		t.Fatalf("ports: cannot hand out %d ports", n)
	}
	for range 500 {
		first := lowest + rand.IntN(highest-lowest-n+1)
		if release, ok := reserve(first, n); ok {
			t.Cleanup(release)
			return first
		}
	}
	t.Fatalf("ports: found no %d consecutive free ports between %d and %d", n, lowest, highest)
	return 0
}

// reserve holds the UDP port of each number as the lock on the TCP port: every process sees it, and it cannot outlive
// its holder.
func reserve(first, n int) (release func(), ok bool) {
	var locks []*net.UDPConn
	release = func() {
		for _, lock := range locks {
			_ = lock.Close()
		}
	}
	for port := first; port < first+n; port++ {
		lock, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err == nil {
			locks = append(locks, lock)
		}
		if err != nil || !free(port) {
			release()
			return nil, false
		}
	}
	return release, true
}

func free(port int) bool {
	l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	return err == nil && l.Close() == nil
}
