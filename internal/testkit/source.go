package testkit

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// ModuleFiles returns the module's root folder and its files, as slash-separated paths from there. It leaves out
// hidden folders, test data, build output and nested modules.
//
// Go's test cache notices the files and folders that a test opens, but not those that a child process opens. So a
// test that runs the go command on this module must call ModuleFiles, or it would pass from the cache after an edit.
func ModuleFiles(t testing.TB) (root string, files []string) {
	t.Helper()
	root, err := os.Getwd()
	Must(t, err)
	for !isModule(root) {
		if root == filepath.Dir(root) {
			t.Fatal("the test does not run inside a module")
		}
		root = filepath.Dir(root)
	}
	Must(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case !entry.IsDir():
			files = append(files, path)
		case path == "bin", entry.Name() == "testdata", strings.HasPrefix(entry.Name(), "."), isModule(filepath.Join(root, path)):
			return fs.SkipDir
		}
		return nil
	}))
	return root, files
}

func isModule(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "go.mod"))
	return err == nil
}
