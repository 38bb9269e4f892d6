//go:build ops && linux

package shipping

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// unit runs the lines of the systemd unit without systemd, on a config that needs the variable KAFKA.
type unit struct {
	t            *testing.T
	text, config string
	gateway      *harness.Process
}

func startUnit(t *testing.T) *unit {
	port := ports.Range(t, 2)
	u := &unit{t: t, config: write(t, filepath.Join(t.TempDir(), "topicwarden.yaml"), fmt.Sprintf(
		"clusters: { main: { bootstrap: '${KAFKA}' } }\nlisteners: [{ address: %d, broker_ports: { 0: %d } }]\n", port, port+1))}
	u.text = strings.NewReplacer("/usr/local/bin/topicwarden", build(t)().Path, "/etc/topicwarden/topicwarden.yaml", u.config).
		Replace(read(t, deploy+"/systemd/topicwarden.service"))
	u.gateway = harness.Command{
		Args: []string{"sh", "-c", "ulimit -c " + u.setting("LimitCORE") + "; exec " + u.setting("ExecStart")},
		Env:  []string{u.setting("Environment"), "KAFKA=" + rig.StartKafka(t).Bootstrap(), "AWKWARD=two\nlines, 'quotes' and $(this)"},
	}.Start(t)
	u.gateway.AwaitOutput(t, "listening")
	return u
}

// setting is the value of the first line with that key.
func (u *unit) setting(key string) string {
	u.t.Helper()
	line := regexp.MustCompile(`(?m)^` + key + `=(.*)$`).FindStringSubmatch(u.text)
	if line == nil {
		u.t.Fatalf("the unit has no %s", key)
	}
	return line[1]
}

func TestACrashDoesNotEndWithTheStatusThatPreventsARestart(t *testing.T) {
	u := startUnit(t)
	u.gateway.Signal(t, syscall.SIGSEGV) // the runtime treats this as it does a fatal error
	if r := u.gateway.Wait(t, harness.Timeout); r.ExitCode != -1 || !strings.Contains(r.Stderr, "goroutine") {
		t.Errorf("want an end by a signal, with a stack trace; got status %d and %.500s", r.ExitCode, r.Stderr)
	}
}

func TestAReloadIsCheckedWithTheRunningGatewaysVariables(t *testing.T) {
	u := startUnit(t)
	check := harness.Command{
		Args: []string{"sh", "-c", strings.NewReplacer("${MAINPID}", strconv.Itoa(u.gateway.Pid()), "$$", "$").Replace(u.setting("ExecReload"))},
		Env:  []string{"ADDED=kafka:9092"}, // the environment file has since gained this, and lost KAFKA
	}
	check.MustRun(t)
	write(t, u.config, strings.Replace(read(t, u.config), "KAFKA", "ADDED", 1))
	if r := check.Run(t); r.ExitCode == 0 || !strings.Contains(r.Stderr, "ADDED is not set") {
		t.Errorf("got status %d and %s", r.ExitCode, r.Output())
	}
}
