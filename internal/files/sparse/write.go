package sparse

import (
	"hash"
	"io"
	"os"
)

// Writer adds parts to the end of a file, which must be positioned there. A hole counts in the file's size only once
// data follows it, or after Finish.
type Writer struct {
	File *os.File
	// Sum, unless it is nil, is given the content, with holes as zeros.
	Sum hash.Hash
	// Size is the length of the content so far.
	Size int64

	inHole bool
}

// Put is a Sink.
func (w *Writer) Put(p Part) (err error) {
	if p.Hole > 0 {
		_, err = w.File.Seek(p.Hole, io.SeekCurrent)
		w.inHole = true
	} else if len(p.Data) > 0 {
		_, err = w.File.Write(p.Data)
		w.inHole = false
	}
	if err != nil {
		return err
	}
	if w.Size += p.Len(); w.Sum != nil {
		return Dense(w.Sum)(p)
	}
	return nil
}

// EndsInHole reports whether Finish will make the file longer.
func (w *Writer) EndsInHole() bool { return w.inHole }

// Finish gives the file its full size.
func (w *Writer) Finish() error {
	if !w.inHole {
		return nil
	}
	return w.File.Truncate(w.Size)
}

// Copy copies a file that has just been opened into an empty one.
func Copy(to, from *os.File) error {
	if info, err := from.Stat(); err != nil || !hasHoles(info) {
		_, err := io.Copy(to, from) // the kernel does this, and may share the blocks
		return err
	}
	w := Writer{File: to}
	if err := ReadAll(from, w.Put); err != nil {
		return err
	}
	return w.Finish()
}
