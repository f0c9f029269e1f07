package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// WidenPipe does nothing: macOS sizes its pipes itself.
func WidenPipe(*os.File, int) (widened bool) { return false }

// Unread returns the number of bytes that wait in a pipe.
func Unread(pipe *os.File) int {
	const fionread = 0x4004667f
	n, _ := unix.IoctlGetInt(int(pipe.Fd()), fionread)
	return n
}
