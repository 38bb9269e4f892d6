package main

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/users"
)

func TestUsersAreListedAndRemoved(t *testing.T) {
	path, set := filepath.Join(t.TempDir(), "users.yaml"), users.New()
	for _, name := range []string{"bob", "=eve", "alice"} {
		var err error
		set, err = set.With(name, "password")
		testkit.Must(t, err)
	}
	if err := set.Write(path); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		command string
		status  int
		says    string
	}{
		{"remove alice carol", exitUsage, `there is no user "carol"`},
		{"list", 0, "USER\n=eve\nalice\nbob\n"},
		{"remove alice alice", 0, "removed 1 user from"},
		{"list --output csv", 0, "USER\n'=eve\nbob\n"},
		{"remove bob =eve", 0, "removed 2 users from"},
		{"list --output json", 0, `"users": []`},
	} {
		var out bytes.Buffer
		status := run(append(strings.Fields("user "+step.command), "--users", path), &out, &out)
		if status != step.status || !strings.Contains(out.String(), step.says) {
			t.Fatalf("user %s exited %d with %q, want %d with %q", step.command, status, out.String(), step.status, step.says)
		}
	}
}
