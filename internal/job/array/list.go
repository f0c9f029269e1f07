package array

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine is the longest line, in bytes.
const maxLine = 64 << 10

// CleanList copies a list of lines and returns how many it copied. It drops blank lines and any byte order mark,
// converts UTF-16 to UTF-8, and ends every line with "\n".
func CleanList(to io.Writer, from io.Reader) (count int64, err error) {
	lines := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(encoding.Nop.NewDecoder())))
	lines.Buffer(nil, maxLine)
	lines.Split(splitAtCROrLF)
	out := bufio.NewWriter(to)
	for lines.Scan() {
		line := lines.Bytes()
		if bytes.IndexByte(line, 0) >= 0 {
			return 0, fmt.Errorf("item %d holds a NUL byte", count+1)
		}
		if len(bytes.TrimSpace(line)) > 0 {
			count++
			_, _ = out.Write(line) // Flush reports a failure
			_ = out.WriteByte('\n')
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return 0, fmt.Errorf("item %d is too long; it must be under 64 KB", count+1)
	}
	return count, errors.Join(lines.Err(), out.Flush())
}

func splitAtCROrLF(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// indexInterval is the number of lines between two offsets that a List remembers.
const indexInterval = 256

// List reads lines by number from a file that CleanList wrote. It is not safe for concurrent use.
type List struct {
	path    string
	offsets []int64 // offsets[i] is where line i*indexInterval starts; it grows as the file is read
}

// NewList returns the list at path.
func NewList(path string) *List { return &List{path: path, offsets: []int64{0}} }

// Lines returns up to count lines, starting at line number first. Lines are numbered from zero.
func (l *List) Lines(first int64, count int) (lines []string, err error) {
	file, err := os.Open(l.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	nearest := min(first/indexInterval, int64(len(l.offsets)-1))
	offset := l.offsets[nearest]
	in := bufio.NewReader(io.NewSectionReader(file, offset, 1<<62))
	for n := nearest * indexInterval; len(lines) < count; n++ {
		if n == int64(len(l.offsets))*indexInterval {
			l.offsets = append(l.offsets, offset)
		}
		line, err := in.ReadString('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		offset += int64(len(line))
		if n >= first {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines, nil
}

// Lists reads several lists, and remembers the offsets of those that were used recently. It is safe for concurrent use.
type Lists struct {
	mu     sync.Mutex
	byPath map[string]*List
}

// Lines is List.Lines for the list at path.
func (l *Lists) Lines(path string, first int64, count int) ([]string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byPath[path] == nil {
		if l.byPath == nil || len(l.byPath) >= 16 {
			l.byPath = map[string]*List{}
		}
		l.byPath[path] = NewList(path)
	}
	return l.byPath[path].Lines(first, count)
}
