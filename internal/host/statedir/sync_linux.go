package statedir

import (
	"os"
	"syscall"
)

// SyncData flushes a file's content to disk. Unlike File.Sync it leaves the file's times, so an overwrite does not wait
// for the file system's own journal.
func SyncData(file *os.File) error {
	for {
		if err := syscall.Fdatasync(int(file.Fd())); err != syscall.EINTR { //nolint:errorlint // a bare errno
			return os.NewSyscallError("fdatasync", err)
		}
	}
}
