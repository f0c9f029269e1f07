package joblog

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sort"

	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
)

// TailSize is how many bytes from the end of a finished attempt's log are sent with its result.
const TailSize = 64 << 10

// The most chunks that Tail and Read return. Without a limit, a log whose two streams alternate byte by byte would
// not fit in a message.
const (
	TailChunks = 256
	maxChunks  = 4096
)

// Chunk is a run of bytes from one of the two streams.
type Chunk struct {
	Offset int64     `cbor:"Offset"`
	Data   wire.Bulk `cbor:"Data"`
	Stderr bool      `cbor:"Stderr,omitempty"`
}

// End returns the offset that follows the chunk.
func (c Chunk) End() int64 { return c.Offset + int64(len(c.Data)) }

// Release recycles the memory of chunks that have been received or read. Nothing may use them afterwards.
func Release(chunks []Chunk) {
	if len(chunks) > 0 {
		chunks[0].Data.Release() // those of one Read share the memory of the first
	}
}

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

// VisibleIn reports whether the whole log in dir, which another machine wrote, is visible on this machine yet.
func (e Extent) VisibleIn(dir string) bool {
	for name, size := range map[string]int64{outputName: e.Output, spansName: e.Spans} {
		path := filepath.Join(dir, name)
		statedir.Refresh(path)
		if info, err := os.Stat(path); size > 0 && (err != nil || info.Size() < size) {
			return false
		}
	}
	return true
}

// Read returns up to limit bytes of the log in dir, starting at offset. It returns no chunks at the end of the log,
// or if the log does not exist yet.
func Read(dir string, offset, limit int64) ([]Chunk, error) {
	chunks, err := read(dir, offset, limit)
	return chunks[:min(len(chunks), maxChunks)], err
}

func read(dir string, offset, limit int64) ([]Chunk, error) {
	limit = min(limit, Size(dir)-offset)
	if limit <= 0 {
		return nil, nil
	}
	output, err := os.Open(filepath.Join(dir, outputName))
	if err != nil {
		return nil, err
	}
	defer output.Close()
	data := wire.NewBulk(int(limit))
	n, err := output.ReadAt(data, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	spans, err := readSpans(dir, offset, offset+int64(n))
	return split(Chunk{Offset: offset, Data: data[:n]}, spans), err
}

// Tail returns the last TailSize bytes of the log in dir. If they form more than TailChunks chunks, the earliest
// chunks are joined into one and labelled as stdout.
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

// Slice returns the parts of chunks that lie in the range of offsets [from, to).
func Slice(chunks []Chunk, from, to int64) []Chunk {
	var part []Chunk
	for _, c := range chunks {
		if start, end := max(from, c.Offset), min(to, c.End()); start < end {
			part = append(part, Chunk{Offset: start, Data: c.Data[start-c.Offset : end-c.Offset], Stderr: c.Stderr})
		}
	}
	return part
}

// span is a range of offsets [from, to) that holds stderr.
type span struct{ from, to int64 }

// readSpans returns the stderr spans that overlap [from, to), with adjacent spans joined.
func readSpans(dir string, from, to int64) ([]span, error) {
	file, err := os.Open(filepath.Join(dir, spansName))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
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
	first := sort.Search(count, func(i int) bool { return at(i).to > from })
	for i := first; i < count && err == nil; i++ {
		s := at(i)
		switch last := len(spans) - 1; {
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

// split divides a chunk into stdout and stderr chunks.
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
