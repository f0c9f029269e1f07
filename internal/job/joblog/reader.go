package joblog

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sort"

	"hecate/internal/host/statedir"
)

// TailSize is how much of a finished attempt's log travels with its result.
const TailSize = 64 << 10

// TailChunks and mostChunks bound a tail and a read of a log whose two streams take turns byte by byte.
const (
	TailChunks = 256
	mostChunks = 4096
)

// Chunk is a run of bytes from one of the two streams.
type Chunk struct {
	Offset int64  `cbor:"Offset"`
	Data   []byte `cbor:"Data"`
	Stderr bool   `cbor:"Stderr,omitempty"`
}

// End returns the offset that follows the chunk.
func (c Chunk) End() int64 { return c.Offset + int64(len(c.Data)) }

// Size returns the length of the log in dir.
func Size(dir string) int64 {
	info, err := os.Stat(filepath.Join(dir, outputName))
	if err != nil {
		return 0
	}
	return info.Size()
}

// Extent is the length of each of a log's files.
type Extent struct {
	Output int64 `cbor:"Output"`
	Spans  int64 `cbor:"Spans"`
}

// Shows reports whether all of a log that another machine wrote in dir can be read here.
func (e Extent) Shows(dir string) bool {
	for name, size := range map[string]int64{outputName: e.Output, spansName: e.Spans} {
		path := filepath.Join(dir, name)
		statedir.Refresh(path)
		if info, err := os.Stat(path); size > 0 && (err != nil || info.Size() < size) {
			return false
		}
	}
	return true
}

// Read returns up to limit bytes of the log in dir, from offset on. It returns
// nothing at the end of the log, and for a log that has not begun.
func Read(dir string, offset, limit int64) ([]Chunk, error) {
	chunks, err := read(dir, offset, limit)
	return chunks[:min(len(chunks), mostChunks)], err
}

func read(dir string, offset, limit int64) ([]Chunk, error) {
	if limit = min(limit, Size(dir)-offset); limit <= 0 {
		return nil, nil
	}
	output, err := os.Open(filepath.Join(dir, outputName))
	if err != nil {
		return nil, err
	}
	defer output.Close()
	data := make([]byte, limit)
	n, err := output.ReadAt(data, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	spans, err := readSpans(dir, offset, offset+int64(n))
	return split(Chunk{Offset: offset, Data: data[:n]}, spans), err
}

// Tail returns the last TailSize bytes of the log in dir.
// If that has too many chunks, the first of them pass for one, of stdout.
func Tail(dir string) ([]Chunk, error) {
	chunks, err := read(dir, max(0, Size(dir)-TailSize), TailSize)
	if extra := len(chunks) - TailChunks; extra > 0 {
		joined := Chunk{Offset: chunks[0].Offset}
		for _, chunk := range chunks[:extra+1] {
			joined.Data = append(joined.Data, chunk.Data...)
		}
		chunks = append([]Chunk{joined}, chunks[extra+1:]...)
	}
	return chunks, err
}

// Slice returns the part of chunks that lies from offset from up to offset to.
func Slice(chunks []Chunk, from, to int64) []Chunk {
	var part []Chunk
	for _, c := range chunks {
		if start, end := max(from, c.Offset), min(to, c.End()); start < end {
			part = append(part, Chunk{Offset: start, Data: c.Data[start-c.Offset : end-c.Offset], Stderr: c.Stderr})
		}
	}
	return part
}

type span struct{ from, to int64 }

// readSpans returns the stderr spans that overlap [from, to), with neighbours joined.
func readSpans(dir string, from, to int64) ([]span, error) {
	file, err := os.Open(filepath.Join(dir, spansName))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	count := int(size / spanSize)
	at := func(i int) span {
		var record [spanSize]byte
		_, readErr := file.ReadAt(record[:], int64(i)*spanSize)
		err = errors.Join(err, readErr)
		return span{int64(binary.BigEndian.Uint64(record[:8])), int64(binary.BigEndian.Uint64(record[8:]))}
	}
	var spans []span
	for i := sort.Search(count, func(i int) bool { return at(i).to > from }); i < count && err == nil; i++ {
		switch s, last := at(i), len(spans)-1; {
		case s.from >= to:
			return spans, err
		case last >= 0 && spans[last].to == s.from:
			spans[last].to = s.to
		default:
			spans = append(spans, s)
		}
	}
	return spans, err
}

func split(whole Chunk, stderr []span) []Chunk {
	var chunks []Chunk
	next := whole.Offset
	take := func(to int64, stderr bool) {
		whole.Stderr = stderr
		chunks = append(chunks, Slice([]Chunk{whole}, next, to)...)
		next = max(next, to)
	}
	for _, s := range stderr {
		take(s.from, false)
		take(s.to, true)
	}
	take(whole.End(), false)
	return chunks
}
