// Package filewatch detects changes to files from their metadata, and keeps a value that is read from files up to
// date. It starts no goroutine: the files are checked when the caller asks. [Replace] writes a file that is watched.
package filewatch

import (
	"os"
	"slices"
)

// State is the metadata of some files at one moment. It holds nil for a file that was missing.
type State []os.FileInfo

// Stat returns the files' current state. It follows symbolic links, because Kubernetes updates a mounted file by
// swapping one.
func Stat(paths []string) State {
	files := make(State, len(paths))
	for i, path := range paths {
		files[i], _ = os.Stat(path) // reading the file reports the error
	}
	return files
}

// Equal reports whether no file has been written, replaced, created or removed between the two moments.
func (f State) Equal(other State) bool {
	return slices.EqualFunc(f, other, func(a, b os.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
	})
}
