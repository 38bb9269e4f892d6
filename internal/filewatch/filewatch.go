// Package filewatch tells whether files have changed, without reading them.
package filewatch

import (
	"os"
	"slices"
)

// State is how some files stood at one moment. It holds nil for one that was missing.
type State []os.FileInfo

// Stat follows links, so it sees Kubernetes swap one.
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
