package blob

import (
	"os"

	"golang.org/x/sys/unix"
)

// SyncDisk makes all that has been written on the file system of a directory survive a power cut.
func SyncDisk(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}
