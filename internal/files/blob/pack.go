package blob

import (
	"encoding/binary"
	"errors"
)

// PackWriter builds a compact binary encoding: numbers are varints, and strings are prefixed with their length.
type PackWriter []byte

// Int appends a number.
func (w *PackWriter) Int(n int64) { *w = binary.AppendVarint(*w, n) }

// String appends a string, which may hold any bytes.
func (w *PackWriter) String(s string) {
	w.Int(int64(len(s)))
	*w = append(*w, s...)
}

// ErrGarbled means that packed data is corrupt or truncated.
var ErrGarbled = errors.New("a list of files is garbled")

// PackReader decodes what a PackWriter wrote. After an error it sets Err and returns zero values.
type PackReader struct {
	data   []byte
	text   string // a copy of data; String returns substrings of it, which saves an allocation for each
	offset int
	Err    error
}

// NewPackReader reads from data.
func NewPackReader(data []byte) *PackReader { return &PackReader{data: data, text: string(data)} }

// More reports whether there is something left to read.
func (r *PackReader) More() bool { return r.Err == nil && r.offset < len(r.data) }

// Offset returns how many bytes have been read.
func (r *PackReader) Offset() int { return r.offset }

// Int reads a number.
func (r *PackReader) Int() int64 {
	n, size := binary.Varint(r.data[r.offset:])
	if size <= 0 || r.Err != nil {
		r.Err = ErrGarbled
		return 0
	}
	r.offset += size
	return n
}

// String reads a string.
func (r *PackReader) String() string {
	size := r.Int()
	if size < 0 || size > int64(len(r.text)-r.offset) {
		r.Err = ErrGarbled
		return ""
	}
	r.offset += int(size)
	return r.text[r.offset-int(size) : r.offset]
}
