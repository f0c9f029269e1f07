package bench

import (
	"os"

	"golang.org/x/sys/unix"
)

func preferHugePages([]byte) {}

// writeUncached keeps written data out of the page cache, because macOS cannot evict a file's pages later.
func writeUncached(file *os.File) { _ = readUncached(file) }

func readUncached(file *os.File) error {
	_, err := unix.FcntlInt(file.Fd(), unix.F_NOCACHE, 1)
	return err
}
