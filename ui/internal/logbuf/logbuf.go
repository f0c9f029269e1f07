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
	// maxBytes limits a buffer's size, where each line costs lineOverhead plus its text. The oldest lines are dropped.
	maxBytes     = 8 << 20
	lineOverhead = 24
	// maxLine is the length in bytes at which a very long line is split.
	maxLine = 4096
	// maxStyle limits the bytes of colour sequences that are carried from one line to the next.
	maxStyle = 128
	tabWidth = 8
)

type line struct {
	text   string
	offset int64 // for a piece of a split line, accurate only to within maxLine
}

// Buffer holds a section of a log. Each line starts with the colours that were in effect at that point. A line that
// is rewritten after "\r", such as a progress bar, keeps only its last form. The zero value is an empty buffer.
type Buffer struct {
	// Dropped counts the lines that have been removed from the start to make room.
	Dropped int

	filter text.Filter
	lines  []line // the complete lines
	size   int
	next   int64  // the log offset of the next byte to be written
	style  []byte // the colour sequences since the last reset
	// midLine is set after a gap, when the next byte may be in the middle of a line.
	midLine bool

	// The current line, which has not ended yet.
	current       []byte
	currentOffset int64
	columns       int
	overwrite     bool // "\r" was seen, so the next character starts the line again
}

// Len returns the number of lines, including a last line that has not ended.
func (b *Buffer) Len() int {
	if b.columns > 0 {
		return len(b.lines) + 1
	}
	return len(b.lines)
}

// Line returns line i, where 0 is the oldest line that has not been dropped.
func (b *Buffer) Line(i int) string {
	if i == len(b.lines) {
		return string(b.current)
	}
	return b.lines[i].text
}

// Offset returns where in the log line i begins.
func (b *Buffer) Offset(i int) int64 {
	if i >= len(b.lines) {
		return b.currentOffset
	}
	return b.lines[i].offset
}

// LineAt returns the line that contains an offset, or the nearest line.
func (b *Buffer) LineAt(offset int64) int {
	return max(0, sort.Search(b.Len(), func(i int) bool { return b.Offset(i) > offset })-1)
}

// SkipTo sets the log offset of the next write. If that leaves a gap, the partial line after the gap is discarded,
// and the lines already in the buffer are treated as being at the new offset.
func (b *Buffer) SkipTo(offset int64) {
	if offset == b.next {
		return
	}
	for i := range b.lines {
		b.lines[i].offset = offset
	}
	b.currentOffset, b.next = offset, offset
	b.midLine = offset > 0
}

// Write adds output.
func (b *Buffer) Write(p []byte) {
	var safe []byte
	for len(p) > 0 {
		piece, _, endsLine := bytes.Cut(p[:min(len(p), maxLine)], []byte("\n"))
		if endsLine {
			piece = p[:len(piece)+1]
		}
		p = p[len(piece):]
		b.next += int64(len(piece))
		if b.midLine && endsLine {
			b.currentOffset = b.next
		} else {
			safe = b.filter.Append(safe[:0], piece)
			b.interpret(safe)
		}
		b.midLine = false
	}
}

// Note adds a line that comes from hecate, not from the job.
func (b *Buffer) Note(words string) {
	if b.columns > 0 {
		b.endLine()
	}
	b.appendLine(words)
}

// interpret applies filtered output to the current line, as a terminal would.
func (b *Buffer) interpret(safe []byte) {
	for len(safe) > 0 {
		n := 1
		switch safe[0] {
		case '\n':
			b.endLine()
		case '\r':
			b.overwrite = true
		case '\b':
			b.backspace()
		case '\t':
			b.print([]byte(strings.Repeat(" ", tabWidth-b.columns%tabWidth)))
		case 0x1b: // the filter passes only complete sequences, which end in m or K
			n = bytes.IndexAny(safe, "mK") + 1
			b.applySequence(safe[:n])
		default:
			_, n = utf8.DecodeRune(safe)
			b.print(safe[:n])
		}
		safe = safe[n:]
	}
}

func (b *Buffer) print(p []byte) {
	if b.overwrite {
		b.resetLine()
	}
	b.current = append(b.current, p...)
	b.columns += utf8.RuneCount(p)
	if len(b.current) >= maxLine {
		b.endLine()
	}
}

// backspace removes the last character, unless that is an "m", which may be the end of a colour sequence.
func (b *Buffer) backspace() {
	if last, n := utf8.DecodeLastRune(b.current); b.columns > 0 && last != 'm' {
		b.current = b.current[:len(b.current)-n]
		b.columns--
	}
}

// applySequence records a colour sequence, and ignores any other.
func (b *Buffer) applySequence(s []byte) {
	if s[len(s)-1] != 'm' || len(s) > maxStyle {
		return
	}
	switch {
	case string(s) == "\x1b[m" || string(s) == "\x1b[0m":
		b.style = b.style[:0]
	case len(b.style)+len(s) > maxStyle:
		b.style = slices.Clone(s)
	default:
		b.style = append(b.style, s...)
	}
	if len(b.current) < maxLine {
		b.current = append(b.current, s...)
	}
}

// resetLine empties the current line, but keeps the colours in effect.
func (b *Buffer) resetLine() {
	b.current = append(b.current[:0], b.style...)
	b.columns = 0
	b.overwrite = false
}

func (b *Buffer) endLine() {
	b.appendLine(string(b.current))
	b.resetLine()
}

// appendLine adds a complete line, and drops the oldest lines if the buffer is full.
func (b *Buffer) appendLine(s string) {
	b.lines = append(b.lines, line{s, b.currentOffset})
	b.size += len(s) + lineOverhead
	b.currentOffset = b.next
	for b.size > maxBytes {
		b.size -= len(b.lines[0].text) + lineOverhead
		b.lines[0] = line{} // frees the text
		b.lines = b.lines[1:]
		b.Dropped++
	}
}
