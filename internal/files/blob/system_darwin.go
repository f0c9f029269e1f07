package blob

import (
	"golang.org/x/sys/unix"
)

// SyncDisk makes all that has been written on the file system of a directory survive a power cut.
func SyncDisk(string) error { return unix.Sync() }
