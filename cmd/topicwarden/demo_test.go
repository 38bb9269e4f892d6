package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit/ports"
)

func TestTheDemoShowsItsTourAndStaysUpWithCommandsThatWork(t *testing.T) {
	port := ports.Range(t, 16)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	terminal, out := io.Pipe()
	cmd := newDemoCommand()
	cmd.SetArgs([]string{"--port", strconv.Itoa(port)})
	cmd.SetOut(out)
	ended := make(chan error, 1)
	go func() {
		ended <- cmd.ExecuteContext(ctx)
		out.Close()
	}()
	var shown string
	for lines := bufio.NewScanner(terminal); !strings.Contains(shown, "Ctrl-C") && lines.Scan(); {
		shown += lines.Text() + "\n"
	}
	for _, want := range []string{
		`the brokers have acme-dev-shop.orders: "anvils for acme"`, `globex reads shop.orders: "lasers for globex"`,
		"retention.ms=2592000000", `POLICY_VIOLATION: policy house-style: topic name "invalid_topic"`,
		"it tries to write there too: TOPIC_AUTHORIZATION_FAILED", "Ctrl-C",
	} {
		if !strings.Contains(shown, want) {
			t.Fatalf("%q is missing from:\n%s", want, shown)
		}
	}

	reply, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/api/v1/namespaces/acme-dev/violations", port))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if violations, _ := io.ReadAll(reply.Body); !strings.Contains(string(violations), `"outcome":"audited"`) {
		t.Errorf("the console has only %s", violations)
	}
	for command, want := range map[string]string{
		"explain": "gold", "audit": "old_exports", "clients": "checkout", "topics": "invoicing (", "usage": "globex-dev", "grants": `"fleet.alerts"`,
	} {
		var answer strings.Builder
		suggested := regexp.MustCompile(command + " --config .*").FindString(shown)
		if run(strings.Fields(suggested), &answer, &answer); !strings.Contains(answer.String(), want) {
			t.Errorf("%q answers:\n%s", suggested, &answer)
		}
	}
	var answers []string
	for _, curl := range regexp.MustCompile(`curl -s (\S+/subjects\S*)(?: -d '(.*)')?`).FindAllStringSubmatch(shown, -1) {
		request, _ := http.NewRequestWithContext(ctx, map[bool]string{true: "GET", false: "POST"}[curl[2] == ""], curl[1], strings.NewReader(curl[2]))
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		answer, _ := io.ReadAll(reply.Body)
		reply.Body.Close()
		answers = append(answers, strings.TrimSpace(string(answer)))
	}
	if got := fmt.Sprint(answers); got != `[{"id":1} [] ["acme-dev-shop.orders-value"]]` {
		t.Errorf("the schema registries answer %s", got)
	}

	interrupt()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestTheDemoCanEndAfterItsTour(t *testing.T) {
	var out strings.Builder
	status := run([]string{"demo", "--tour-only", "--port", strconv.Itoa(ports.Range(t, 16))}, &out, &out)
	if status != 0 || !strings.Contains(out.String(), "POLICY_VIOLATION") {
		t.Errorf("status %d:\n%s", status, &out)
	}
	if status := run([]string{"demo", "--port", "0"}, &out, &out); status != exitUsage {
		t.Errorf("port 0: status %d", status)
	}
}
