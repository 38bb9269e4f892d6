package rig

import (
	"path/filepath"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/users"
)

// Password is that of every user in a UsersFile.
const Password = "correct horse"

// UsersFile writes a users file, and returns its path.
func UsersFile(t testing.TB, names ...string) string {
	t.Helper()
	set, path := users.New(), filepath.Join(t.TempDir(), "users.yaml")
	for _, name := range names {
		var err error
		set, err = set.With(name, Password)
		testkit.Must(t, err)
	}
	testkit.Must(t, set.Write(path))
	return path
}
