package logbuf

import (
	"bytes"
	"slices"
)

const (
	// searchBlock is how many bytes a search reads at a time.
	searchBlock = 4 << 20
	// A page extends at least minSideBytes to each side of its centre. It grows, up to maxSideBytes, until it has
	// sideLines on that side: a progress bar can turn megabytes into one line.
	minSideBytes, maxSideBytes = 128 << 10, 32 << 20
	sideLines                  = 100
)

// Source reads part of a log. It returns fewer than limit bytes only at the end of the log.
type Source func(offset, limit int64) ([]byte, error)

// Page describes a section of a log.
type Page struct {
	// End is the offset after the section's last byte.
	End int64
	// Last is set if the log ended there too.
	Last bool
}

// Direction is the direction of a search. Its value is the step from one line to the next.
type Direction int

// The directions.
const (
	Up   Direction = -1
	Down Direction = +1
)

// Around reads the page that is centred on an offset.
func (read Source) Around(offset int64) (b Buffer, page Page, err error) {
	for side, from := int64(minSideBytes), offset; from > 0 && b.Len() < sideLines && side <= maxSideBytes; side *= 4 {
		from = max(0, offset-side)
		data, err := read(from, offset-from)
		if err != nil {
			return Buffer{}, Page{}, err
		}
		b = Buffer{}
		b.SkipTo(from)
		b.Write(data)
	}
	enough := b.Dropped + b.Len() + sideLines
	page.End = offset
	for !page.Last && b.Dropped+b.Len() < enough && page.End-offset < maxSideBytes {
		data, err := read(page.End, minSideBytes)
		if err != nil {
			return Buffer{}, Page{}, err
		}
		b.Write(data)
		page = Page{End: page.End + int64(len(data)), Last: len(data) < minSideBytes}
	}
	return b, page, nil
}

// Search returns the offset of the nearest match of query, which must be in lower case. The log's case is ignored.
// Down finds the first match that ends after from, and Up finds the last match that begins before from. After each
// block without a match, Search calls progress with the offset that it has reached.
func (read Source) Search(query string, from int64, dir Direction, progress func(at int64)) (int64, bool, error) {
	overlap := int64(len(query)) - 1 // so that a match across two blocks is found
	for {
		begin, end := max(0, from-overlap), from+searchBlock
		index := bytes.Index
		if dir == Up {
			begin, end = max(0, from-searchBlock), from+overlap
			index = bytes.LastIndex
		}
		block, err := read(begin, end-begin)
		if err != nil {
			return 0, false, err
		}
		lower := bytes.ToLower(block)
		if i := index(lower, []byte(query)); i >= 0 {
			return begin + int64(originalOffset(block, lower[:i])), true, nil
		}
		switch {
		case dir == Up && begin > 0:
			from = begin
		case dir == Down && int64(len(block)) >= end-begin:
			from = end
		default:
			return 0, false, nil
		}
		progress(from)
	}
}

// originalOffset maps the end of lowerPrefix, a prefix of block in lower case, to an offset in block. Changing case
// can change a line's length in bytes, so the offset is in the right line but its column may be inexact.
func originalOffset(block, lowerPrefix []byte) (offset int) {
	lines := slices.Collect(bytes.Lines(block))
	number := bytes.Count(lowerPrefix, []byte("\n"))
	for _, line := range lines[:number] {
		offset += len(line)
	}
	column := len(lowerPrefix) - bytes.LastIndexByte(lowerPrefix, '\n') - 1
	return offset + min(column, len(lines[number])-1)
}
