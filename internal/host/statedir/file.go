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

// WriteFile replaces path with data, whole or not at all, and survives a power cut.
func WriteFile(path string, data []byte) error {
	return Replace(path, bytes.NewReader(data), 0o600)
}

// Replace is WriteFile for content that is read from r.
func Replace(path string, r io.Reader, mode os.FileMode) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return &os.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	_, err = io.Copy(temp, r)
	if err = errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
		return err
	}
	return Sync(filepath.Dir(path))
}

// Sync makes a file, or a directory's list of names, survive a power cut.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// NewID returns 16 random characters of a-z and 2-7.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }
