//go:build unix

package harness

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// Timeout bounds a wait for another process. It is longer than testkit.Timeout because JVMs are slow to start.
const Timeout = 3 * time.Minute

// Command is a program to run.
type Command struct {
	Name    string   // for messages; default: the program's file name
	Args    []string // the program, then its arguments
	Env     []string // KEY=VALUE, added to the test's environment
	Dir     string
	Stdin   string        // all of the input; if empty, input stays open for Process.Send
	Timeout time.Duration // of Run and MustRun; default: the package's Timeout
}

// Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	ExitCode       int // -1 if a signal ended it
}

// Output is Stdout followed by Stderr.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// Run runs c to its end. Only failing to start or to finish in time fails the test.
func (c Command) Run(t testing.TB) Result {
	t.Helper()
	p := c.Start(t)
	if c.Stdin == "" {
		_ = p.stdin.Close()
	}
	return p.Wait(t, cmp.Or(c.Timeout, Timeout))
}

// MustRun is Run for a command that has to succeed. It returns the standard output.
func (c Command) MustRun(t testing.TB) string {
	t.Helper()
	r := c.Run(t)
	if r.ExitCode != 0 {
		t.Fatalf("%s: exit status %d", c.name(), r.ExitCode)
	}
	return r.Stdout
}

func (c Command) name() string { return cmp.Or(c.Name, filepath.Base(c.Args[0])) }

// Process is a command that was started.
type Process struct {
	name           string
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr string // files, so that a talkative child never blocks on a pipe
	done           chan struct{}
}

// Start starts c. When t ends, the process and its children are killed; if t failed, the end of its output is logged.
func (c Command) Start(t testing.TB) *Process {
	t.Helper()
	dir := t.TempDir()
	p := &Process{
		name:   c.name(),
		cmd:    exec.Command(c.Args[0], c.Args[1:]...),
		stdout: filepath.Join(dir, "stdout"),
		stderr: filepath.Join(dir, "stderr"),
		done:   make(chan struct{}),
	}
	stdout, err := os.Create(p.stdout)
	testkit.Must(t, err)
	defer stdout.Close()
	stderr, err := os.Create(p.stderr)
	testkit.Must(t, err)
	defer stderr.Close()
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.Dir = stdout, stderr, c.Dir
	p.cmd.Env = append(os.Environ(), c.Env...)
	p.cmd.SysProcAttr = processAttributes()
	p.stdin, err = p.cmd.StdinPipe()
	testkit.Must(t, err)
	if err := p.cmd.Start(); err != nil {
		t.Fatalf("starting %s: %v (docs/testing.md lists the tools that this suite needs)", p.name, err)
	}
	go p.feedAndReap(c.Stdin)
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Log(p.Tail())
		}
	})
	return p
}

func (p *Process) feedAndReap(input string) {
	defer close(p.done)
	if input != "" {
		// A child may exit without reading, and its exit status tells more than this error would.
		_, _ = io.WriteString(p.stdin, input)
		_ = p.stdin.Close()
	}
	_ = p.cmd.Wait()
}

// Pid is the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Stdout is the standard output so far.
func (p *Process) Stdout() string { return readAll(p.stdout) }

// Stderr is the standard error so far.
func (p *Process) Stderr() string { return readAll(p.stderr) }

// Output is Stdout followed by Stderr.
func (p *Process) Output() string { return p.Stdout() + p.Stderr() }

// Tail is the end of both outputs, for a failure's message.
func (p *Process) Tail() string {
	return fmt.Sprintf("output of %s:\n%s%s", p.name, tail(p.Stdout()), tail(p.Stderr()))
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Send writes one line to the standard input.
func (p *Process) Send(t testing.TB, line string) {
	t.Helper()
	if _, err := io.WriteString(p.stdin, line+"\n"); err != nil {
		t.Fatalf("writing to %s: %v\n%s", p.name, err, p.Tail())
	}
}

// Signal sends sig to the process alone.
func (p *Process) Signal(t testing.TB, sig os.Signal) {
	t.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil {
		t.Fatalf("signalling %s: %v", p.name, err)
	}
}

// Wait waits for the process to end by itself.
func (p *Process) Wait(t testing.TB, timeout time.Duration) Result {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(timeout):
		p.Kill()
		t.Fatalf("%s did not end within %s", p.name, timeout)
	}
	return Result{Stdout: p.Stdout(), Stderr: p.Stderr(), ExitCode: p.cmd.ProcessState.ExitCode()}
}

// Stop sends SIGTERM and waits for the end.
func (p *Process) Stop(t testing.TB) Result {
	t.Helper()
	p.Signal(t, syscall.SIGTERM)
	return p.Wait(t, Timeout)
}

// Kill ends the process and its children at once, as a crash would. It does nothing to one that has ended.
func (p *Process) Kill() {
	if p.Exited() {
		return
	}
	_ = syscall.Kill(-p.Pid(), syscall.SIGKILL)
	_ = p.cmd.Process.Kill()
	<-p.done
}

// Await polls check until it returns nil, and fails early if the process ends first.
func (p *Process) Await(t testing.TB, check func() error) {
	t.Helper()
	Eventually(t, func() error {
		t.Helper()
		exited := p.Exited()
		err := check()
		if err != nil && exited {
			t.Fatalf("%s ended (%s): %v\n%s", p.name, p.cmd.ProcessState, err, p.Tail())
		}
		return err
	})
}

// AwaitOutput waits until the process has printed text.
func (p *Process) AwaitOutput(t testing.TB, text string) {
	t.Helper()
	p.Await(t, func() error {
		if !strings.Contains(p.Output(), text) {
			return fmt.Errorf("%s has not printed %q", p.name, text)
		}
		return nil
	})
}

// Eventually is testkit.Eventually with this package's longer Timeout.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	testkit.Must(t, testkit.Poll(Timeout, check))
}

func readAll(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func tail(text string) string {
	const size = 4000
	if len(text) > size {
		return "..." + text[len(text)-size:]
	}
	return text
}
