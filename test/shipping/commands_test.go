//go:build ops && linux

package shipping

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

const repository = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(text)
}

func command(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// installed makes a command line for one installation of topicwarden.
type installed func(args ...string) *exec.Cmd

func at(t *testing.T, binary string) installed {
	elsewhere := t.TempDir()
	return func(args ...string) *exec.Cmd { return command(elsewhere, binary, args...) }
}

// runUntil starts a command, waits until ready, does the work, and wants a clean exit on SIGTERM.
func runUntil(t *testing.T, cmd *exec.Cmd, ready func() bool, work func()) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	testkit.Must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cmd.Process.Kill() }()
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("output of %s:\n%s", cmd, read(t, log.Name()))
		}
	})
	harness.Eventually(t, func() error {
		if len(exited) > 0 {
			t.Fatalf("%s ended early: %v", cmd, <-exited)
		}
		if !ready() {
			return fmt.Errorf("%s never got ready", cmd)
		}
		return nil
	})
	work()
	_ = cmd.Process.Signal(syscall.SIGTERM)
	if err := <-exited; err != nil {
		t.Errorf("%s after SIGTERM: %v", cmd, err)
	}
}

func (topicwarden installed) mustServe(t *testing.T) {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "dev.orders"))
	testkit.Must(t, err)
	defer cluster.Close()
	port := ports.Range(t, 3)
	listen, admin := fmt.Sprint("127.0.0.1:", port), fmt.Sprint("127.0.0.1:", port+2)
	serve := topicwarden("serve", "--upstream", cluster.ListenAddrs()[0], "--listen", listen, "--admin", admin,
		"--broker-ports", fmt.Sprint("0=", port+1), "--environment", "dev", "--topic-pattern", "{environment}.{topic}")
	healthy := func() bool { return topicwarden("healthcheck", "--admin", admin).Run() == nil }
	runUntil(t, serve, healthy, func() {
		client, err := kgo.NewClient(kgo.SeedBrokers(listen))
		testkit.Must(t, err)
		defer client.Close()
		ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
		defer cancel()
		if err := client.ProduceSync(ctx, &kgo.Record{Topic: "orders"}).FirstErr(); err != nil {
			t.Errorf("producing to the mapped topic: %v", err)
		}
	})
}

func (topicwarden installed) mustShowTheDemo(t *testing.T) {
	t.Helper()
	if tour := output(t, topicwarden("demo", "--tour-only", "--port", fmt.Sprint(ports.Range(t, 16)))); !strings.Contains(tour, "POLICY_VIOLATION") {
		t.Errorf("the tour shows no refusal:\n%s", tour)
	}
}
