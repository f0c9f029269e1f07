package workspace

import (
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// maxWatched leaves most of the user's inotify watches to other programs.
const maxWatched = 8192

// watch notices changes in a set of directories. A nil watch notices nothing, and is never quiet.
type watch struct {
	fd    int
	count atomic.Int64
	// partial is set if a directory could not be added.
	partial atomic.Bool
}

// newWatch returns nil if the system has no watch to spare.
func newWatch() *watch {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &watch{fd: fd}
}

// add watches a directory and the files in it. It is safe for concurrent use.
func (w *watch) add(dir string) {
	const changes = unix.IN_ALL_EVENTS &^ (unix.IN_ACCESS | unix.IN_OPEN | unix.IN_CLOSE_NOWRITE)
	if w == nil || w.partial.Load() {
		return
	}
	if _, err := unix.InotifyAddWatch(w.fd, dir, changes); err != nil || w.count.Add(1) > maxWatched {
		w.partial.Store(true)
	}
}

// quiet reports whether each directory is known to be unchanged since it was added.
func (w *watch) quiet() bool {
	if w == nil || w.partial.Load() {
		return false
	}
	unread, err := unix.IoctlGetInt(w.fd, unix.TIOCINQ)
	return err == nil && unread == 0
}

func (w *watch) close() {
	if w != nil {
		go unix.Close(w.fd) //nolint:errcheck // the kernel takes many milliseconds, and cannot fail
	}
}
