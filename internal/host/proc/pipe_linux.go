package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// WidenPipe asks for a pipe to hold more bytes. It reports false for another kind of file, or past the user's quota.
func WidenPipe(file *os.File, size int) (widened bool) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_, err := unix.FcntlInt(fd, unix.F_SETPIPE_SZ, size)
			widened = err == nil
		})
	}
	return widened
}

// Unread returns the number of bytes that wait in a pipe.
func Unread(pipe *os.File) int {
	n, _ := unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ)
	return n
}
