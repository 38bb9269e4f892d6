package harness

import "syscall"

// The death signal covers what no cleanup can: a test binary that times out or is killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
