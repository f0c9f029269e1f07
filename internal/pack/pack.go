// Package pack is a plain binary encoding for lists of files, which are long and are read for
// every job. CBOR, which everything else uses, would take most of such a job's time.
package pack

import (
	"encoding/binary"
	"errors"
)

// Writer appends numbers and strings.
type Writer []byte

// Int appends a number.
func (w *Writer) Int(n int64) { *w = binary.AppendVarint(*w, n) }

// String appends a string, which may hold any bytes.
func (w *Writer) String(s string) {
	w.Int(int64(len(s)))
	*w = append(*w, s...)
}

// ErrGarbled means that the data is not what a Writer wrote, or not all of it.
var ErrGarbled = errors.New("a list of files is garbled")

// Reader is the inverse of Writer. After an error it returns zero values.
type Reader struct {
	data []byte
	text string // the same, which strings are cut from
	at   int
	Err  error
}

// NewReader reads from data.
func NewReader(data []byte) *Reader { return &Reader{data: data, text: string(data)} }

// More reports whether there is something left to read.
func (r *Reader) More() bool { return r.Err == nil && r.at < len(r.data) }

// Offset returns how many bytes have been read.
func (r *Reader) Offset() int { return r.at }

// Int reads a number.
func (r *Reader) Int() int64 {
	n, size := binary.Varint(r.data[r.at:])
	if size <= 0 || r.Err != nil {
		r.Err = ErrGarbled
		return 0
	}
	r.at += size
	return n
}

// String reads a string.
func (r *Reader) String() string {
	size := r.Int()
	if size < 0 || size > int64(len(r.text)-r.at) {
		r.Err = ErrGarbled
		return ""
	}
	r.at += int(size)
	return r.text[r.at-int(size) : r.at]
}
