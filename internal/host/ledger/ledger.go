// Package ledger is where the agents of a machine's users meet. Each agent has its own directory in /var/tmp, under a
// random name, and its owner is the author of what is in it. No user owns anything that the others depend on: the common
// lock is on /var/tmp itself. Whatever another user has written is untrusted.
package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/host/proc"
	"hecate/internal/host/statedir"
	"hecate/internal/share"
)

const (
	// Variable names the directory that holds the ledger, or is "off".
	Variable    = "HECATE_LEDGER"
	defaultBase = "/var/tmp"
	prefix      = "hecate-ledger-"
	version     = 1
)

// The files in an agent's directory.
const (
	stateFile = "state.json"
	plansFile = "plans.json"
	usageFile = "usage.json"
	// locksFile is empty. Hold N is alive while its agent has a write lock on byte 2N, or its keeper on byte 2N+1.
	// Only the file's owner can take such a lock, and the kernel drops it when the process ends.
	locksFile = "locks"
)

// versioned is the content of a JSON file.
type versioned[T any] struct {
	Version int `json:"version"`
	Content T   `json:"content"`
}

// ErrOff means that the environment has turned the ledger off.
var ErrOff = errors.New(Variable + " is off")

// Ledger is one agent's access to the ledger. It is not safe for concurrent use, and a process must have only one.
type Ledger struct {
	base *os.File
	// link is a symlink in the agent's state, which remembers its directory.
	link string
	dir  string
	// locks is open for as long as dir exists. Closing any descriptor of that file would drop all the agent's locks.
	locks  *os.File
	locked map[int64]bool
	reader
}

// Open finds the ledger, and the agent's directory in it if that exists.
func Open(home statedir.Dir) (*Ledger, error) {
	path := cmp.Or(os.Getenv(Variable), defaultBase)
	if path == "off" {
		return nil, ErrOff
	}
	base, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := base.Stat()
	switch {
	case err == nil && info.Mode()&0o002 != 0 && info.Mode()&fs.ModeSticky == 0:
		err = fmt.Errorf("%s is not sticky, so users could delete each other's files", path)
	case err == nil && statedir.OnNetwork(path):
		err = fmt.Errorf("%s is not on the machine's own disk", path)
	}
	if err != nil {
		return nil, errors.Join(err, base.Close())
	}
	l := &Ledger{base: base, link: home.Path("ledger")}
	l.reader = newReader(base)
	if dir, _ := os.Readlink(l.link); filepath.Dir(dir) == filepath.Clean(path) && isOwnDirectory(dir) {
		l.dir = dir
	}
	return l, nil
}

// Close drops the agent's locks. Its keepers have their own.
func (l *Ledger) Close() {
	_ = l.locks.Close()
	_ = l.base.Close()
}

// Remove deletes the directory of an agent that has stopped for good.
func Remove(home statedir.Dir) {
	if dir, _ := os.Readlink(home.Path("ledger")); isOwnDirectory(dir) {
		_ = os.RemoveAll(dir)
	}
}

// isOwnDirectory guards against a name that someone else took after a clean-up had freed it.
func isOwnDirectory(path string) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR && int(stat.Uid) == os.Getuid()
}

// Ready makes sure that the agent has its directory. It reports whether that is new to this process, so that all
// must be written again.
func (l *Ledger) Ready() (fresh bool, err error) {
	if l.locks != nil && isOwnDirectory(l.dir) && l.hasLocksFile() {
		return false, nil
	}
	if !isOwnDirectory(l.dir) {
		if err := l.create(); err != nil {
			return false, err
		}
	}
	_ = l.locks.Close()
	l.locked = map[int64]bool{}
	if l.locks, err = os.OpenFile(l.locksPath(), os.O_RDWR|os.O_CREATE, 0o644); err != nil {
		return false, err
	}
	return true, errors.Join(l.locks.Chmod(0o644), os.Chmod(l.dir, 0o755))
}

func (l *Ledger) hasLocksFile() bool {
	_, err := os.Lstat(l.locksPath())
	return err == nil
}

func (l *Ledger) create() (err error) {
	if l.dir, err = os.MkdirTemp(l.base.Name(), prefix); err != nil {
		return err
	}
	_ = os.Remove(l.link)
	return errors.Join(os.Symlink(l.dir, l.link), statedir.Sync(filepath.Dir(l.link)), l.base.Sync())
}

// Touch renews the times of the agent's files, so that no cleaner of old temporary files takes them.
func (l *Ledger) Touch(now time.Time) {
	for _, name := range []string{".", stateFile, plansFile, usageFile, locksFile} {
		_ = os.Chtimes(filepath.Join(l.dir, name), now, now)
	}
}

func (l *Ledger) locksPath() string { return filepath.Join(l.dir, locksFile) }

// LocksLink returns a path to the file in which a keeper locks KeeperByte. It is safe for concurrent use.
func (l *Ledger) LocksLink() string { return filepath.Join(l.link, locksFile) }

// KeeperByte returns the byte that the keeper of a hold locks.
func KeeperByte(id int64) int64 { return 2*id + 1 }

// Publish replaces the agent's state. It locks new holds first, and unlocks those that have gone last.
func (l *Ledger) Publish(state share.State) error {
	held := map[int64]bool{}
	for _, h := range state.Holds {
		if held[h.ID] = true; !l.locked[h.ID] {
			if err := l.setLock(2*h.ID, unix.F_WRLCK); err != nil {
				return fmt.Errorf("cannot lock %s: %w", l.locksPath(), err)
			}
			l.locked[h.ID] = true
		}
	}
	err := write(l.dir, stateFile, state, false)
	for id := range l.locked {
		if !held[id] {
			_ = l.setLock(2*id, unix.F_UNLCK)
			delete(l.locked, id)
		}
	}
	return err
}

func (l *Ledger) setLock(offset int64, kind int16) error {
	return unix.FcntlFlock(l.locks.Fd(), unix.F_SETLK, &unix.Flock_t{Type: kind, Start: offset, Len: 1})
}

// SavePlans replaces the agent's bookings and drain, and syncs them.
func (l *Ledger) SavePlans(plans share.Plans) error { return write(l.dir, plansFile, plans, true) }

// SaveUsage replaces the agent's usage, and syncs it.
func (l *Ledger) SaveUsage(usage share.Usage) error { return write(l.dir, usageFile, usage, true) }

// Saved returns the plans and the usage that an earlier agent saved.
func (l *Ledger) Saved() (plans share.Plans, usage share.Usage) {
	if dir, err := openDirectory(l.base, filepath.Base(l.dir), os.Getuid()); err == nil && l.dir != "" {
		defer dir.Close()
		_ = readJSON(dir, plansFile, &cached[share.Plans]{value: &plans})
		_ = readJSON(dir, usageFile, &cached[share.Usage]{value: &usage})
	}
	return plans, usage
}

func write[T any](dir, name string, content T, sync bool) error {
	data, err := json.Marshal(versioned[T]{version, content})
	if err != nil {
		return err
	}
	path := filepath.Join(dir, name)
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Chmod(0o644)); err == nil && sync {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err == nil && sync {
		err = statedir.Sync(dir)
	}
	return err
}

// Lock takes the lock under which a user admits a job or makes a booking. If it does not get that within timeout, it
// returns false.
func (l *Ledger) Lock(timeout time.Duration) bool {
	for deadline := time.Now().Add(timeout); unix.Flock(int(l.base.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil; {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(time.Millisecond)
	}
	return true
}

// Unlock undoes Lock.
func (l *Ledger) Unlock() { _ = unix.Flock(int(l.base.Fd()), unix.LOCK_UN) }

// Blocker names the user who has the common lock, as far as the system tells.
func (l *Ledger) Blocker() string {
	if uid, ok := proc.Owner(proc.Locker(l.base)); ok {
		return l.UserName(uid)
	}
	return "an unknown user"
}

// Path returns the directory that holds the ledger.
func (l *Ledger) Path() string { return l.base.Name() }
