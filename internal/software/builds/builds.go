// Package builds keeps what a node makes once for all its jobs: Python environments and container images. Such things
// cannot be moved, so each is built in place, and counts only once a mark says that it is whole.
package builds

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"hecate/internal/files/retention"
	"hecate/internal/host/statedir"
)

// These are in the directory of one build.
const (
	contentName = "content"
	markName    = "whole"
)

// Store is a directory of builds.
type Store struct{ dir string }

// In returns the store of an agent's volume.
func In(volume statedir.Dir) Store { return Store{volume.Path("builds")} }

// Usage returns the disk space that the store takes.
func (s Store) Usage() int64 { return retention.Usage(s.dir) }

// errLocked means that another process or goroutine is at work on a build.
var errLocked = errors.New("the build is locked")

// tryLock locks a build. Builders inherit the file, so the lock outlasts an agent that dies while they run.
func (s Store) tryLock(key string) (*os.File, error) {
	if err := os.MkdirAll(s.dir+".locks", 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(s.dir+".locks", key), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return nil, errLocked
		}
		return nil, fmt.Errorf("cannot lock %s: %w", file.Name(), err)
	}
	return file, nil
}

// unlock releases the lock even if a builder has left a process that has the file open.
func unlock(file *os.File) {
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN)
	_ = file.Close()
}

// Sweep deletes the builds that a policy selects, unless inUse says that the path of their content is needed.
func (s Store) Sweep(policy retention.Policy, inUse func(path string) bool) (freed int64) {
	return policy.Sweep(s.dir, func(dir string) int64 {
		lock, err := s.tryLock(filepath.Base(dir))
		if err != nil {
			return 0
		}
		defer unlock(lock)
		if inUse(filepath.Join(dir, contentName)) {
			return 0
		}
		_ = os.Remove(filepath.Join(dir, markName))
		_ = statedir.Sync(dir)
		return retention.Free(dir)
	})
}
