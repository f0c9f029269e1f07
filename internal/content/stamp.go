package content

import (
	"io/fs"
	"time"
)

// Stamp changes whenever a file does, and costs only a stat.
type Stamp struct {
	_    struct{} `cbor:",toarray"`
	Size int64
	// Modified is in Unix nanoseconds.
	Modified int64
	Mode     fs.FileMode
}

// StampOf returns a file's stamp.
func StampOf(info fs.FileInfo) Stamp {
	return Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano(), Mode: info.Mode()}
}

// Touched returns when a file last changed in any way. Unlike its modification time, nobody can set that.
func Touched(info fs.FileInfo) time.Time { return changeTime(info) }
