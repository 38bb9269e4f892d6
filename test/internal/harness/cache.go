//go:build unix

package harness

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// cached returns a folder that fill has filled, now or in an earlier run with the same name and inputs.
func cached(t testing.TB, name, inputs string, fill func(dir string)) string {
	t.Helper()
	sum := sha256.Sum256([]byte(inputs))
	dir := filepath.Join(cacheRoot(t), fmt.Sprintf("%s-%x", name, sum[:6]))
	defer lock(t, dir+".lock").Close()
	complete := filepath.Join(dir, ".complete")
	if _, err := os.Stat(complete); err == nil {
		return dir
	}
	testkit.Must(t, os.RemoveAll(dir))
	testkit.Must(t, os.MkdirAll(dir, 0o755))
	fill(dir)
	WriteFile(t, complete, "")
	return dir
}

func cacheRoot(t testing.TB) string {
	t.Helper()
	root := os.Getenv("TOPICWARDEN_TEST_CACHE")
	if root == "" {
		user, err := os.UserCacheDir()
		testkit.Must(t, err)
		root = filepath.Join(user, "topicwarden-test")
	}
	root, err := filepath.Abs(root)
	testkit.Must(t, err)
	return root
}

// lock keeps out other tests and test processes until the file is closed.
func lock(t testing.TB, path string) *os.File {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	testkit.Must(t, err)
	testkit.Must(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	return file
}

// WriteFile writes text to path, making its folder if need be, and returns path.
func WriteFile(t testing.TB, path, text string) string {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
