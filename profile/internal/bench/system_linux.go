package bench

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// preferHugePages reduces the page faults on first use of the memory.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }

func writeUncached(*os.File) {}

// readUncached makes reads of a synced file come from the device.
func readUncached(file *os.File) error {
	var fs unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &fs) == nil && fs.Type == unix.TMPFS_MAGIC {
		return errors.New("the directory is in memory (tmpfs)")
	}
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, unix.O_DIRECT); err == nil {
		return nil
	}
	return unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
}
