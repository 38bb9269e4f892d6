//go:build unix

package users

import (
	"io/fs"
	"os"
	"syscall"
)

func keepOwner(temp *os.File, existing fs.FileInfo) error {
	owner := existing.Sys().(*syscall.Stat_t)
	return temp.Chown(int(owner.Uid), int(owner.Gid))
}
