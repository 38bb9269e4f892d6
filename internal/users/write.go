package users

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file in one step, so that a gateway that watches it never reads half. A new file is for its
// owner alone; an existing one keeps its owner, group and mode, and a link to one stays a link.
func (s *Set) Write(path string) error {
	mode := fs.FileMode(0o600)
	earlier, err := os.Stat(path)
	if err == nil {
		mode = earlier.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if earlier != nil {
		if err := keepOwner(draft, earlier); err != nil {
			return errors.Join(fmt.Errorf("keeping its owner and group, by which the gateway may read it: %w", err), draft.Close())
		}
	}
	_, err = draft.Write(s.Encode())
	if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
