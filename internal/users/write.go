package users

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file in one step, so that a gateway that watches it never reads half. Only its owner can read
// a new file; an existing one keeps its owner, group and mode, and a link to one stays a link.
func (s *Set) Write(path string) error {
	mode := fs.FileMode(0o600)
	existing, err := os.Stat(path)
	if err == nil {
		mode = existing.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if existing != nil {
		if err := keepOwner(temp, existing); err != nil {
			return errors.Join(fmt.Errorf("keeping its owner and group, by which the gateway may read it: %w", err), temp.Close())
		}
	}
	_, err = temp.Write(s.Encode())
	if err := errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
