package joblog

import (
	"errors"
	"os"
	"sync"
)

// File copies a job's output to a file that the job named. Like a Writer's streams it never fails.
// It is safe for concurrent use.
type File struct {
	mu   sync.Mutex
	file *os.File
	gaps gaps
}

// NewFile takes over an open file.
func NewFile(file *os.File) *File { return &File{file: file} }

func (f *File) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.gaps.write(p, f.file.Write, f.file.Write)
	return len(p), nil
}

// Close closes the file, and reports how much output it missed.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return errors.Join(f.gaps.finish(f.file.Write), f.file.Close())
}
