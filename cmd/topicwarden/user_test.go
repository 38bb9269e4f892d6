package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/users"
)

func addUser(path, name, stdin string) error {
	cmd := newRootCommand()
	cmd.SetArgs([]string{"user", "add", name, "--users", path})
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(io.Discard)
	return cmd.Execute()
}

func TestUserAddCreatesAddsAndReplaces(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users.yaml")
	if err := errors.Join(addUser(path, "alice", "old\n"), addUser(path, "bob", " b "), addUser(path, "alice", "new\r\n")); err != nil {
		t.Fatal(err)
	}
	set, err := users.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	if !set.Hash("alice", users.SHA256).Matches("new") || !set.Hash("bob", users.SHA512).Matches(" b ") {
		t.Error("the file does not hold the passwords last given")
	}
}

func TestUserAddWritesNothingOnBadInput(t *testing.T) {
	for _, c := range []struct{ file, name, stdin, want string }{
		{"", "alice", "", "must not be empty"},
		{"", "alice", "a\nb\n", "one line"},
		{"", "alice", strings.Repeat("x", 2*maxPassword), "at most"},
		{"", "ali\nce", "pw", "printable"},
		{"clusters: {}\n", "alice", "pw", "version: 1"},
	} {
		path := filepath.Join(t.TempDir(), "users.yaml")
		if c.file != "" {
			if err := os.WriteFile(path, []byte(c.file), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		err := addUser(path, c.name, c.stdin)
		if left, _ := os.ReadFile(path); !errors.As(err, new(badUsage)) || !strings.Contains(err.Error(), c.want) || string(left) != c.file {
			t.Errorf("got %v and the file %q; want a usage error with %q", err, left, c.want)
		}
	}
}
