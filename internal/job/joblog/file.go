package joblog

import (
	"errors"
	"os"
	"sync"
)

// File writes a job's output to a file that the job named. As with a Writer's streams, Write never fails, and Close
// reports what was dropped. It is safe for concurrent use.
type File struct {
	mu   sync.Mutex
	file *os.File
	gaps gapTracker
}

// NewFile takes ownership of an open file.
func NewFile(file *os.File) *File { return &File{file: file} }

func (f *File) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.gaps.write(p, f.file.Write, f.file.Write)
	return len(p), nil
}

// Close closes the file. Its error says how much output was dropped, if any.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return errors.Join(f.gaps.finish(f.file.Write), f.file.Close())
}
