//go:build unix

package main

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// As after `install -m 640 -g topicwarden /dev/null users.yaml`.
func TestUserAddFillsAnEmptyFileAndKeepsWhoMayReadIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users.yaml")
	// Only root can give a file away; anyone else has their own groups to choose from.
	user, group := os.Getuid(), os.Getgid()
	groups, _ := os.Getgroups()
	for _, other := range groups {
		if other != os.Getgid() {
			group = other
		}
	}
	if user == 0 {
		user, group = 1, 1
	}
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chmod(path, 0o640), os.Chown(path, user, group), addUser(path, "alice", "pw")); err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if got := info.Sys().(*syscall.Stat_t); int(got.Uid) != user || int(got.Gid) != group || info.Mode() != 0o640 || info.Size() == 0 {
		t.Errorf("got owner %d:%d, mode %v and %d bytes; want %d:%d", got.Uid, got.Gid, info.Mode(), info.Size(), user, group)
	}
}
