package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// This file opens and reads what other users control. No call here follows a symlink or can block.

// maxFileSize bounds each file, in bytes.
const maxFileSize = 512 << 10

// directory is an open directory, and its owner.
type directory struct {
	*os.File
	uid int
}

// openAt opens an entry of a directory if it has the given type and owner. It checks before opening too, since closing
// a link to one's own locks file would drop the locks.
func openAt(parent *os.File, name string, kind uint32, uid int) (*os.File, error) {
	var stat unix.Stat_t
	check := func(err error) error {
		switch {
		case err != nil:
			return err
		case uint32(stat.Mode)&unix.S_IFMT != kind: //nolint:unconvert // the field is narrower on macOS
			return errWrongType
		case int(stat.Uid) != uid:
			return errors.New("belongs to another user")
		}
		return nil
	}
	if err := check(unix.Fstatat(int(parent.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW)); err != nil {
		return nil, err
	}
	fd, err := unix.Openat(int(parent.Fd()), name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := check(unix.Fstat(fd, &stat)); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

var errWrongType = errors.New("is a symlink, a pipe or another wrong kind of file")

func openDirectory(base *os.File, name string, uid int) (directory, error) {
	file, err := openAt(base, name, unix.S_IFDIR, uid)
	return directory{file, uid}, err
}

// cached is a file's value, with the bytes that it came from, so that an unchanged file is not parsed again.
type cached[T any] struct {
	data  []byte
	value *T
	err   error
}

// readJSON updates a file's value. A file that is absent or empty, as after a power cut, gives the zero value. An error
// completes a sentence about the file, and quotes nothing from it.
func readJSON[T any](dir directory, name string, into *cached[T]) error {
	data, err := readBounded(dir, name)
	if into.value == nil {
		into.value = new(T)
	}
	if err == nil && bytes.Equal(data, into.data) {
		return into.err
	}
	var parsed versioned[T]
	switch {
	case err != nil || len(data) == 0:
	case json.Unmarshal(data, &parsed) != nil:
		parsed, err = versioned[T]{}, errors.New("cannot be understood")
	case parsed.Version != version:
		parsed, err = versioned[T]{}, fmt.Errorf("is in format %d, and this hecate reads format %d", parsed.Version, version)
	}
	if *into.value, into.data, into.err = parsed.Content, data, err; len(data) == 0 {
		into.err = nil
	}
	return err
}

func readBounded(dir directory, name string) ([]byte, error) {
	file, err := openAt(dir.File, name, unix.S_IFREG, dir.uid)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, errors.New("is too large")
	}
	return data, err
}

// lockHolder reports whether a process has a write lock on a byte of a file. Its id is zero if this process cannot see it.
func lockHolder(file *os.File, offset int64) (pid int, locked bool) {
	query := unix.Flock_t{Type: unix.F_RDLCK, Start: offset, Len: 1}
	if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &query) != nil || query.Type == unix.F_UNLCK {
		return 0, false
	}
	return max(0, int(query.Pid)), true
}
