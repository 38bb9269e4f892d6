package filewatch_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/filewatch"
)

func TestEachKindOfChangeIsSeenOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	write := func(path, text string, at int64) error {
		return errors.Join(os.WriteFile(path, []byte(text), 0o600), os.Chtimes(path, time.Time{}, time.Unix(at, 0)))
	}
	paths := []string{path}
	for _, step := range []struct {
		name   string
		change func() error
	}{
		{"created", func() error { return write(path, "a", 10) }},
		{"longer", func() error { return write(path, "aa", 10) }},
		{"newer", func() error { return write(path, "bb", 20) }},
		{"replaced", func() error { return errors.Join(write(path+".new", "cc", 20), os.Rename(path+".new", path)) }},
		{"removed", func() error { return os.Remove(path) }},
	} {
		before := filewatch.Stat(paths)
		if err := step.change(); err != nil {
			t.Fatal(err)
		}
		if after := filewatch.Stat(paths); after.Equal(before) || !after.Equal(filewatch.Stat(paths)) {
			t.Errorf("%s: want one change, and then none", step.name)
		}
	}
}
