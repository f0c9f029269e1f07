package blob

import (
	"os"

	"golang.org/x/sys/unix"
)

// SyncDisk flushes the whole file system that holds dir to disk.
func SyncDisk(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}
