//go:build unix

package users

import (
	"io/fs"
	"os"
	"syscall"
)

func keepOwner(draft *os.File, earlier fs.FileInfo) error {
	owner := earlier.Sys().(*syscall.Stat_t)
	return draft.Chown(int(owner.Uid), int(owner.Gid))
}
