package users

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file in one step, so that a gateway that watches it never reads half. A new file is for its
// owner alone; an existing one keeps its mode, and a link to one stays a link.
func (s *Set) Write(path string) error {
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(s.Encode())
	if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
