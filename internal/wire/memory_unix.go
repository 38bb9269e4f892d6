//go:build unix

package wire

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func mapMemory(size int) ([]byte, error) {
	b, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("mapping a buffer of %d bytes: %w", size, err)
	}
	avoidHugePages(b)
	return b, nil
}

func unmapMemory(b []byte) {
	_ = unix.Munmap(b) // it fails only for memory that Mmap did not return
}
