package filewatch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Replace gives a file new contents in one step, so that whoever watches it never reads half. An existing file keeps
// its mode, and a link to one stays a link. Only its owner can read a new one. If the file exists and prepare is not
// nil, it is called on the new file, with the state of the old.
func Replace(path string, data []byte, prepare func(next *os.File, existing fs.FileInfo) error) error {
	mode := fs.FileMode(0o600)
	existing, err := os.Stat(path)
	if err == nil {
		mode = existing.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	next, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	if existing != nil && prepare != nil {
		if err := prepare(next, existing); err != nil {
			return errors.Join(err, next.Close())
		}
	}
	_, err = next.Write(data)
	if err := errors.Join(err, next.Chmod(mode), next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}
