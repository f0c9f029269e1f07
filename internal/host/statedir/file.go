package statedir

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// WriteFile atomically replaces the file at path with data, and syncs the file and its directory.
func WriteFile(path string, data []byte) error {
	return Replace(path, bytes.NewReader(data), 0o600)
}

// Replace is like WriteFile, but reads the content from r and sets the given mode.
func Replace(path string, r io.Reader, mode os.FileMode) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return &os.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	_, err = io.Copy(temp, r)
	err = errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
		return err
	}
	return Sync(filepath.Dir(path))
}

// Sync flushes a file, or a directory's entries, to disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// NewID returns 16 random characters of a-z and 2-7.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }
