package bench

import (
	"os"

	"golang.org/x/sys/unix"
)

func preferHugePages([]byte) {}

// writeUncached keeps what is written out of the cache, which cannot be emptied later.
func writeUncached(file *os.File) { _ = readUncached(file) }

func readUncached(file *os.File) error {
	_, err := unix.FcntlInt(file.Fd(), unix.F_NOCACHE, 1)
	return err
}
