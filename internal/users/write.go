package users

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/topicwarden/topicwarden/internal/filewatch"
)

// Write replaces the file in one step, so that a gateway that watches it never reads half. Only its owner can read
// a new file; an existing one keeps its owner, group and mode, and a link to one stays a link.
func (s *Set) Write(path string) error {
	return filewatch.Replace(path, s.Encode(), func(next *os.File, existing fs.FileInfo) error {
		if err := keepOwner(next, existing); err != nil {
			return fmt.Errorf("keeping its owner and group, by which the gateway may read it: %w", err)
		}
		return nil
	})
}
