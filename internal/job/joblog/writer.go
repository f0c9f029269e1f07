// Package joblog stores an attempt's output on the node's disk.
//
// The file "output" holds stdout and stderr as plain bytes, in the order in which
// they arrived, so one offset is enough to resume or to seek. The file
// "stderr.spans" says which of those bytes were stderr. It holds pairs of big-endian
// 64-bit offsets in ascending order. Each pair is written before the bytes that it describes.
package joblog

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	outputName = "output"
	spansName  = "stderr.spans"
	spanSize   = 16
	flushEvery = 32 << 20
	// MaxSize is the largest log, in bytes. It stops a job that prints without end from filling a large disk.
	MaxSize = 64 << 30
)

var errTooLong = errors.New("output after the first 64 GB was dropped")

// Writer appends to a log. It creates the log's directory and files only when there is output.
type Writer struct {
	dir string

	mu            sync.Mutex
	output, spans *os.File
	// size and spansSize count the bytes of each file that are valid.
	size, spansSize int64
	gaps            gapTracker
	// flushes syncs a large log while it grows, so that Close need not wait for all of it. flushedAt is the size at
	// which the last one began.
	flushes   errgroup.Group
	flushedAt int64
	// err is set once the log accepts no more output.
	err error
}

// NewWriter returns a Writer for the attempt in dir.
func NewWriter(dir string) *Writer {
	w := &Writer{dir: dir}
	w.flushes.SetLimit(1)
	return w
}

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
	switch {
	case s.err != nil:
	case s.size+int64(len(p)) > MaxSize:
		s.err = errTooLong
	case s.stderr:
		s.gaps.write(p, s.appendStderr, s.appendStderr)
	default:
		s.gaps.write(p, s.append, s.appendStderr)
	}
	return len(p), nil
}

func (w *Writer) append(p []byte) (int, error) {
	if err := w.open(&w.output, outputName, os.O_APPEND); err != nil {
		return 0, err
	}
	n, err := w.output.Write(p)
	w.size += int64(n)
	if w.size-w.flushedAt >= flushEvery && w.flushes.TryGo(w.output.Sync) {
		w.flushedAt = w.size
	}
	return n, err
}

// appendStderr writes a span and then its bytes. If only some of the bytes fit, it shortens the span.
func (w *Writer) appendStderr(p []byte) (n int, err error) {
	if err := w.open(&w.spans, spansName, 0); err != nil {
		return 0, err
	}
	start := w.size
	err = w.putSpan(start, start+int64(len(p)))
	if err == nil {
		n, err = w.append(p)
	}
	spanValid := n > 0
	if spanValid && n < len(p) {
		spanValid = w.putSpan(start, w.size) == nil
	}
	if spanValid {
		w.spansSize += spanSize
	} else {
		_ = w.spans.Truncate(w.spansSize) // if this fails, some stdout is later read as stderr
	}
	return n, err
}

func (w *Writer) putSpan(from, to int64) error {
	var record [spanSize]byte
	binary.BigEndian.PutUint64(record[:8], uint64(from))
	binary.BigEndian.PutUint64(record[8:], uint64(to))
	_, err := w.spans.WriteAt(record[:], w.spansSize)
	return err
}

// open creates one of the log's files, unless it is open already.
func (w *Writer) open(file **os.File, name string, flags int) (err error) {
	if *file == nil {
		_ = os.Mkdir(w.dir, 0o700) // OpenFile reports any failure
		*file, err = os.OpenFile(filepath.Join(w.dir, name), os.O_WRONLY|os.O_CREATE|flags, 0o600)
	}
	return err
}

// Extent returns how much has been written.
func (w *Writer) Extent() Extent {
	w.mu.Lock()
	defer w.mu.Unlock()
	return Extent{Output: w.size, Spans: w.spansSize}
}

// Close closes the log, and first syncs it if sync is set. Its error says what is missing from the log.
func (w *Writer) Close(sync bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := errors.Join(w.err, w.gaps.finish(w.appendStderr), w.flushes.Wait())
	for _, file := range []*os.File{w.spans, w.output} {
		if file == nil {
			continue
		}
		if sync {
			err = errors.Join(err, file.Sync())
		}
		err = errors.Join(err, file.Close())
	}
	w.err = os.ErrClosed
	return err
}
