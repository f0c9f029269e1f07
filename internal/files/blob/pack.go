package blob

import (
	"encoding/binary"
	"errors"
)

// PackWriter appends numbers and strings.
type PackWriter []byte

// Int appends a number.
func (w *PackWriter) Int(n int64) { *w = binary.AppendVarint(*w, n) }

// String appends a string, which may hold any bytes.
func (w *PackWriter) String(s string) {
	w.Int(int64(len(s)))
	*w = append(*w, s...)
}

// ErrGarbled means that the data is not what a Writer wrote, or not all of it.
var ErrGarbled = errors.New("a list of files is garbled")

// PackReader is the inverse of Writer. After an error it returns zero values.
type PackReader struct {
	data []byte
	text string // the same, which strings are cut from
	at   int
	Err  error
}

// NewPackReader reads from data.
func NewPackReader(data []byte) *PackReader { return &PackReader{data: data, text: string(data)} }

// More reports whether there is something left to read.
func (r *PackReader) More() bool { return r.Err == nil && r.at < len(r.data) }

// Offset returns how many bytes have been read.
func (r *PackReader) Offset() int { return r.at }

// Int reads a number.
func (r *PackReader) Int() int64 {
	n, size := binary.Varint(r.data[r.at:])
	if size <= 0 || r.Err != nil {
		r.Err = ErrGarbled
		return 0
	}
	r.at += size
	return n
}

// String reads a string.
func (r *PackReader) String() string {
	size := r.Int()
	if size < 0 || size > int64(len(r.text)-r.at) {
		r.Err = ErrGarbled
		return ""
	}
	r.at += int(size)
	return r.text[r.at-int(size) : r.at]
}
