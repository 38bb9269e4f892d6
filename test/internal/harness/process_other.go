//go:build unix && !linux

package harness

import "syscall"

// With no death signal, a child stays in our process group, so that an interrupt from the terminal reaches it.
func processAttributes() *syscall.SysProcAttr { return nil }
