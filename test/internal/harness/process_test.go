//go:build unix

package harness

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestRunReturnsBothOutputsAndTheExitStatus(t *testing.T) {
	got := Command{Args: []string{"sh", "-c", "cat; echo problem >&2; exit 3"}, Stdin: "input"}.Run(t)
	if want := (Result{Stdout: "input", Stderr: "problem\n", ExitCode: 3}); got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestAProcessAndItsChildrenEndWithTheirTest(t *testing.T) {
	if processAttributes() == nil {
		t.Skip("children have a process group of their own only on Linux")
	}
	var child string
	t.Run("owner", func(t *testing.T) {
		p := Command{Args: []string{"sh", "-c", "sleep 600 & echo $! started; wait"}}.Start(t)
		p.AwaitOutput(t, "started")
		child = strings.Fields(p.Stdout())[0]
	})
	Eventually(t, func() error {
		if stat, err := os.ReadFile("/proc/" + child + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
			return errors.New("the child still runs")
		}
		return nil
	})
}

func TestACacheEntryIsFilledOncePerInput(t *testing.T) {
	t.Setenv("TOPICWARDEN_TEST_CACHE", t.TempDir())
	fills := 0
	for _, inputs := range []string{"a", "a", "b"} {
		cached(t, "entry", inputs, func(string) { fills++ })
	}
	if fills != 2 {
		t.Fatalf("filled %d times for two inputs", fills)
	}
}
