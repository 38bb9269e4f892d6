//go:build unix

package resilience

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func aClosedStandardErrorEndsNothing(t *testing.T, binary string) {
	p, log := startLoggingToPipe(t, binary)
	testkit.Must(t, log.Close())
	logMuchAndExit(t, p, func() {
		testkit.Await(t, "lost lines to be counted", func() bool { return p.Metric(t, "topicwarden_log_dropped_lines_total") > 0 })
	})
}

func aBlockedStandardErrorFreezesNothing(t *testing.T, binary string) {
	p, _ := startLoggingToPipe(t, binary)
	logMuchAndExit(t, p, func() { p.AwaitReady(t) })
}

// startLoggingToPipe starts the binary with a pipe for its standard error, and returns the end that nobody reads.
func startLoggingToPipe(t *testing.T, binary string) (*process, *os.File) {
	pipe := filepath.Join(t.TempDir(), "log")
	testkit.Must(t, syscall.Mkfifo(pipe, 0o600))
	log, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = log.Close() })
	script := harness.WriteFile(t, pipe+".sh", "#!/bin/sh\nexec \"$TOPICWARDEN\" \"$@\" 2>\"$LOG\"\n")
	testkit.Must(t, os.Chmod(script, 0o700))
	options := harness.GatewayOptions{Binary: script, Env: []string{"TOPICWARDEN=" + binary, "LOG=" + pipe}}
	return startProcess(t, rig.StartStub(t, 0, "a.orders").Address(), options), log
}

// logMuchAndExit causes more lines than a pipe holds, and wants the gateway to serve, pass check and stop in good order.
func logMuchAndExit(t *testing.T, p *process, check func()) {
	raw := rig.Dial(t, p.address)
	for i := range 100 {
		if write(raw, fmt.Sprint(i, strings.Repeat("!", 1000))) == nil {
			t.Fatal("an illegal name was accepted")
		}
	}
	served(rig.Dial(t, p.address))
	check()
	p.Signal(t, syscall.SIGTERM)
	if code := p.Wait(t, testkit.Timeout).ExitCode; code != 0 {
		t.Errorf("exit status %d", code)
	}
}
