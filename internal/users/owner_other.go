//go:build !unix

package users

import (
	"io/fs"
	"os"
)

// keepOwner does nothing where a file inherits its permissions from its directory.
func keepOwner(*os.File, fs.FileInfo) error { return nil }
