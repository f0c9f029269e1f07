// Package joblog keeps an attempt's output on the node's disk.
//
// The file "output" holds stdout and stderr as plain bytes, in the order in which
// they arrived, so one offset is enough to resume or to seek. The file
// "stderr.spans" says which of those bytes were stderr: pairs of big-endian
// 64-bit offsets, rising, each written before the bytes that it describes.
package joblog

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
)

const (
	outputName = "output"
	spansName  = "stderr.spans"
	spanSize   = 16
	// MaxSize keeps a job that prints for ever from taking all of a large disk.
	MaxSize = 64 << 30
)

var errTooLong = errors.New("all after the first 64 GB was dropped")

// Writer appends to a log. It creates no file, and not its directory, until there is output.
type Writer struct {
	dir string

	mu            sync.Mutex
	output, spans *os.File
	size          int64
	err           error
}

// NewWriter returns a Writer for the attempt in dir.
func NewWriter(dir string) *Writer { return &Writer{dir: dir} }

// Stream returns the writer for stdout or stderr. It never fails, so that a full
// disk does not stop the job; Close reports what was dropped.
func (w *Writer) Stream(stderr bool) io.Writer { return stream{w, stderr} }

type stream struct {
	*Writer
	stderr bool
}

func (s stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = s.append(p, s.stderr)
	}
	return len(p), nil
}

func (w *Writer) append(p []byte, stderr bool) error {
	end := w.size + int64(len(p))
	if end > MaxSize {
		return errTooLong
	} else if stderr {
		span := binary.BigEndian.AppendUint64(nil, uint64(w.size))
		if err := w.appendTo(&w.spans, spansName, binary.BigEndian.AppendUint64(span, uint64(end))); err != nil {
			return err
		}
	}
	w.size = end
	return w.appendTo(&w.output, outputName, p)
}

func (w *Writer) appendTo(file **os.File, name string, p []byte) (err error) {
	if *file == nil {
		_ = os.Mkdir(w.dir, 0o700) // the open says what is wrong
		if *file, err = os.OpenFile(filepath.Join(w.dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return err
		}
	}
	_, err = (*file).Write(p)
	return err
}

// Close ends the log, syncing it if asked. It returns the error that cut it short, if any.
func (w *Writer) Close(sync bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.err
	for _, file := range []*os.File{w.spans, w.output} {
		if file != nil && sync {
			err = errors.Join(err, file.Sync())
		}
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	w.err = os.ErrClosed
	return err
}
