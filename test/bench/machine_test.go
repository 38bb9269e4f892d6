//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// cpuTime reads the clock of clock_getcpuclockid(3). It counts nanoseconds, and
// threads that have ended, where /proc/PID/stat counts hundredths of a second.
func cpuTime(t *testing.T, pid int) time.Duration {
	t.Helper()
	const schedulerClock = 2
	var now unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &now); err != nil {
		t.Fatalf("reading the CPU time of process %d: %v", pid, err)
	}
	return time.Duration(now.Nano())
}

// memory returns, in bytes, VmRSS (resident now) or VmHWM (its peak).
func memory(t *testing.T, pid int, field string) float64 {
	t.Helper()
	kib, err := strconv.ParseFloat(procField(fmt.Sprintf("/proc/%d/status", pid), field+`:\s*(\d+) kB`), 64)
	if err != nil {
		t.Fatalf("process %d has no %s", pid, field)
	}
	return kib * 1024
}

// procField returns the pattern's first group, or "" if there is none to read.
func procField(path, pattern string) string {
	text, _ := os.ReadFile(path)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

func describeMachine() string {
	return fmt.Sprintf("%d cores of %s, %s; medians of %d interleaved rounds of %v",
		runtime.NumCPU(), procField("/proc/cpuinfo", `model name\s*: (.*)`), runtime.Version(), *rounds, *duration)
}

// logFolder prefers memory, since a disk's write-back would slow some turns and not others.
func logFolder(t *testing.T) string {
	const shared, needed = "/dev/shm", 6 << 30
	var space unix.Statfs_t
	if unix.Statfs(shared, &space) != nil || space.Bavail*uint64(space.Bsize) < needed {
		return t.TempDir()
	}
	dir, err := os.MkdirTemp(shared, "topicwarden-bench-")
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, os.RemoveAll(dir)) })
	return dir
}
