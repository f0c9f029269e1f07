package logbuf

import (
	"bytes"
	"slices"
)

const (
	// searchBlock is how much a search reads at a time.
	searchBlock = 4 << 20
	// A page reaches leastSide bytes to each side, and further, up to mostSide, until it has sideLines there:
	// a progress bar folds megabytes into one.
	leastSide, mostSide = 128 << 10, 32 << 20
	sideLines           = 100
)

// Source returns part of a log. It is shorter than limit only where the log ends.
type Source func(offset, limit int64) ([]byte, error)

// Page says where a stretch of a log ends, and whether the log did too.
type Page struct {
	End  int64
	Last bool
}

// Around returns the stretch around an offset.
func (read Source) Around(offset int64) (b Buffer, page Page, err error) {
	for side, from := int64(leastSide), offset; from > 0 && b.Len() < sideLines && side <= mostSide; side *= 4 {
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
	for page.End = offset; !page.Last && b.Dropped+b.Len() < enough && page.End-offset < mostSide; {
		data, err := read(page.End, leastSide)
		if err != nil {
			return Buffer{}, Page{}, err
		}
		b.Write(data)
		page = Page{End: page.End + int64(len(data)), Last: len(data) < leastSide}
	}
	return b, page, nil
}

// Search returns the offset of the nearest occurrence of lower-case text, in any case: the first that ends
// after from or, if by is negative, the last that begins before it. progress is told how far it has got.
func (read Source) Search(text string, from int64, by int, progress func(at int64)) (offset int64, found bool, err error) {
	overlap := int64(len(text)) - 1
	for {
		begin, end, index := max(0, from-overlap), from+searchBlock, bytes.Index
		if by < 0 {
			begin, end, index = max(0, from-searchBlock), from+overlap, bytes.LastIndex
		}
		block, err := read(begin, end-begin)
		if err != nil {
			return 0, false, err
		}
		lower := bytes.ToLower(block)
		if i := index(lower, []byte(text)); i >= 0 {
			return begin + int64(original(block, lower[:i])), true, nil
		}
		if by < 0 && begin == 0 || by > 0 && int64(len(block)) < end-begin {
			return 0, false, nil
		} else if from = end; by < 0 {
			from = begin
		}
		progress(from)
	}
}

// original returns where in a block a prefix of its lower case ends. That may have another length, but has the same lines.
func original(block, prefix []byte) (offset int) {
	lines := slices.Collect(bytes.Lines(block))
	number := bytes.Count(prefix, []byte("\n"))
	for _, line := range lines[:number] {
		offset += len(line)
	}
	column := len(prefix) - bytes.LastIndexByte(prefix, '\n') - 1
	return offset + min(column, len(lines[number])-1)
}
