//go:build unix

package proxy

import (
	"math"
	"syscall"
)

// openFileLimit is how many descriptors the process may have. Go has already raised that as far as it may.
func openFileLimit() int {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
