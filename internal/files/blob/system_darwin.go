package blob

import (
	"golang.org/x/sys/unix"
)

// SyncDisk flushes all file systems to disk, since macOS cannot flush just one.
func SyncDisk(string) error { return unix.Sync() }
