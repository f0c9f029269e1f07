// Package logbuf turns a job's output into lines that are safe to draw.
package logbuf

import (
	"bytes"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"hecate/internal/render/text"
)

const (
	// maxBytes bounds what is kept, counting lineCost for each line. The oldest lines go first.
	maxBytes = 8 << 20
	lineCost = 24
	// maxLine is the length at which an endless line is broken.
	maxLine  = 4096
	maxStyle = 128
	tabWidth = 8
)

type line struct {
	text   string
	offset int64 // to within maxLine, for part of an endless one
}

// Buffer holds a stretch of a log. Each line starts with the colours that were in
// force there. A line that is rewritten after "\r", as a progress bar is, keeps
// only its last form.
type Buffer struct {
	// Dropped counts the lines that have gone to make room.
	Dropped int

	filter text.Filter
	lines  []line
	size   int
	// start and next are the offsets of the line that has not ended, and of the next byte.
	start, next int64
	midLine     bool   // the next byte may not be the first of its line
	open        []byte // the line that has not ended
	columns     int
	rewind      bool
	style       []byte // the colour sequences since the last reset
}

// Len returns the number of lines, counting one that has not ended.
func (b *Buffer) Len() int {
	if b.columns > 0 {
		return len(b.lines) + 1
	}
	return len(b.lines)
}

// Line returns line i, counted from the oldest that is kept.
func (b *Buffer) Line(i int) string {
	if i == len(b.lines) {
		return string(b.open)
	}
	return b.lines[i].text
}

// Offset returns where in the log line i begins.
func (b *Buffer) Offset(i int) int64 {
	if i >= len(b.lines) {
		return b.start
	}
	return b.lines[i].offset
}

// LineAt returns the line that holds an offset, or the nearest.
func (b *Buffer) LineAt(offset int64) int {
	return max(0, sort.Search(b.Len(), func(i int) bool { return b.Offset(i) > offset })-1)
}

// SkipTo gives the offset of what is written next. After a gap, the rest of a line is left out,
// and what is kept counts as lying there.
func (b *Buffer) SkipTo(offset int64) {
	if offset == b.next {
		return
	}
	for i := range b.lines {
		b.lines[i].offset = offset
	}
	b.start, b.next, b.midLine = offset, offset, offset > 0
}

// Write adds output.
func (b *Buffer) Write(p []byte) {
	var safe []byte
	for len(p) > 0 {
		piece, _, ends := bytes.Cut(p[:min(len(p), maxLine)], []byte("\n"))
		if ends {
			piece = p[:len(piece)+1]
		}
		if b.next += int64(len(piece)); b.midLine && ends {
			b.start = b.next
		} else {
			safe = b.filter.Append(safe[:0], piece)
			b.interpret(safe)
		}
		p, b.midLine = p[len(piece):], false
	}
}

func (b *Buffer) interpret(safe []byte) {
	for len(safe) > 0 {
		n := 1
		switch safe[0] {
		case '\n':
			b.endLine()
		case '\r':
			b.rewind = true
		case '\b':
			b.erase()
		case '\t':
			b.print([]byte(strings.Repeat(" ", tabWidth-b.columns%tabWidth)))
		case 0x1b: // the filter lets through only whole sequences, ending in m or K
			n = bytes.IndexAny(safe, "mK") + 1
			b.sequence(safe[:n])
		default:
			_, n = utf8.DecodeRune(safe)
			b.print(safe[:n])
		}
		safe = safe[n:]
	}
}

// Note adds a line of hecate's own.
func (b *Buffer) Note(words string) {
	if b.columns > 0 {
		b.endLine()
	}
	b.keep(words)
}

func (b *Buffer) print(p []byte) {
	if b.rewind {
		b.restart()
	}
	if b.open, b.columns = append(b.open, p...), b.columns+utf8.RuneCount(p); len(b.open) >= maxLine {
		b.endLine()
	}
}

func (b *Buffer) erase() {
	if last, n := utf8.DecodeLastRune(b.open); b.columns > 0 && last != 'm' { // an m may end a sequence
		b.open, b.columns = b.open[:len(b.open)-n], b.columns-1
	}
}

func (b *Buffer) sequence(s []byte) {
	if s[len(s)-1] != 'm' || len(s) > maxStyle {
		return
	}
	if reset := string(s) == "\x1b[m" || string(s) == "\x1b[0m"; reset {
		b.style = b.style[:0]
	} else if b.style = append(b.style, s...); len(b.style) > maxStyle {
		b.style = slices.Clone(s)
	}
	if len(b.open) < maxLine {
		b.open = append(b.open, s...)
	}
}

func (b *Buffer) restart() { b.open, b.columns, b.rewind = append(b.open[:0], b.style...), 0, false }

func (b *Buffer) endLine() {
	b.keep(string(b.open))
	b.restart()
}

func (b *Buffer) keep(words string) {
	b.lines, b.size, b.start = append(b.lines, line{words, b.start}), b.size+len(words)+lineCost, b.next
	for b.size > maxBytes {
		b.size, b.lines[0] = b.size-len(b.lines[0].text)-lineCost, line{}
		b.lines, b.Dropped = b.lines[1:], b.Dropped+1
	}
}
