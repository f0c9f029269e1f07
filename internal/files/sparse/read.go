package sparse

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"syscall"

	"golang.org/x/sys/unix"

	"hecate/internal/protocol/wire"
)

// blockSize is the most data in one Part, in bytes.
const blockSize = 256 << 10

// Source is an open file. Reading it changes its position.
type Source interface {
	io.ReaderAt
	io.Seeker
	Stat() (fs.FileInfo, error)
}

// hasHoles reports whether a file takes less space than its size. A compressed file may do so without holes.
func hasHoles(info fs.FileInfo) bool {
	const unit = 512
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.Mode().IsRegular() && stat.Blocks*unit < info.Size()
}

// ReadAll passes on a whole file.
func ReadAll(from Source, to Sink) error {
	if err := Read(from, 0, math.MaxInt64, to); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// Read passes on the bytes of a file from offset to end. It returns io.EOF if the file ends sooner.
func Read(from Source, offset, end int64, to Sink) error {
	info, err := from.Stat()
	if err != nil {
		return err
	}
	const minBlock = 4 << 10
	block := wire.NewBulk(int(min(max(info.Size()-offset, minBlock), blockSize)))
	defer block.Release()
	r := reader{from: from, to: to, offset: offset, block: block}
	for known := min(end, info.Size()); hasHoles(info) && r.offset < known && err == nil; {
		err = r.passExtent(known)
	}
	if err != nil {
		return err
	}
	return r.passData(end)
}

type reader struct {
	from   Source
	to     Sink
	offset int64
	block  []byte
}

// passExtent passes on the data or the hole at the offset, but nothing past limit. It asks for the next hole first,
// because macOS skips the current extent when it is asked for data.
func (r *reader) passExtent(limit int64) error {
	hole, err := r.from.Seek(r.offset, unix.SEEK_HOLE)
	if err != nil { // the file system cannot tell, or the file has shrunk
		return r.passData(limit)
	}
	if hole > r.offset {
		return r.passData(min(hole, limit))
	}
	data, err := r.from.Seek(r.offset, unix.SEEK_DATA)
	switch {
	case errors.Is(err, syscall.ENXIO):
		return r.passLastHole(limit)
	case err != nil || data <= r.offset:
		return r.passData(limit)
	case data >= limit:
		return r.passLastHole(limit)
	}
	return r.passHole(data)
}

// passLastHole first reads the last byte, so that a file that has shrunk fails as it would without holes.
func (r *reader) passLastHole(end int64) error {
	if n, err := r.from.ReadAt(r.block[:1], end-1); n == 0 {
		return err
	}
	return r.passHole(end)
}

func (r *reader) passHole(end int64) error {
	for r.offset < end {
		hole := min(end-r.offset, MaxHole)
		if err := r.to(Part{Hole: hole}); err != nil {
			return err
		}
		r.offset += hole
	}
	return nil
}

func (r *reader) passData(end int64) error {
	for r.offset < end {
		n, err := r.from.ReadAt(r.block[:min(end-r.offset, int64(len(r.block)))], r.offset)
		if n > 0 {
			if err := r.to(Part{Data: r.block[:n]}); err != nil {
				return err
			}
		}
		if r.offset += int64(n); err != nil && r.offset < end {
			return err
		}
	}
	return nil
}
