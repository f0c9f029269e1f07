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
	// size and spansSize count the bytes of each file that are valid.
	size, spansSize int64
	gaps            gaps
	// err is set once the log takes no more.
	err error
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
	return n, err
}

// appendStderr writes a span and then its bytes. If only some of those fit, it shortens the span.
func (w *Writer) appendStderr(p []byte) (n int, err error) {
	if err := w.open(&w.spans, spansName, 0); err != nil {
		return 0, err
	}
	start := w.size
	if err = w.putSpan(start, start+int64(len(p))); err == nil {
		n, err = w.append(p)
	}
	if n == 0 || n < len(p) && w.putSpan(start, w.size) != nil {
		_ = w.spans.Truncate(w.spansSize) // if this fails, some stdout passes for stderr
	} else {
		w.spansSize += spanSize
	}
	return n, err
}

func (w *Writer) putSpan(from, to int64) error {
	span := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(from)), uint64(to))
	_, err := w.spans.WriteAt(span, w.spansSize)
	return err
}

func (w *Writer) open(file **os.File, name string, flags int) (err error) {
	if *file == nil {
		_ = os.Mkdir(w.dir, 0o700) // the open says what is wrong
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

// Close ends the log, syncing it if asked. Its error says what is missing from the log.
func (w *Writer) Close(sync bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := errors.Join(w.err, w.gaps.finish(w.appendStderr))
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
