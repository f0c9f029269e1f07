package array

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine is the longest line, in bytes.
const maxLine = 64 << 10

// CleanList copies a list as if it had been saved plainly, without its blank lines, and counts the rest.
func CleanList(to io.Writer, from io.Reader) (count int64, err error) {
	lines, out := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(encoding.Nop.NewDecoder()))), bufio.NewWriter(to)
	lines.Buffer(nil, maxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
			return end + 1, data[:end], nil
		}
		return bufio.ScanLines(data, atEOF)
	})
	for lines.Scan() {
		if line := lines.Bytes(); bytes.IndexByte(line, 0) >= 0 {
			return 0, fmt.Errorf("item %d holds a NUL byte", count+1)
		} else if len(bytes.TrimSpace(line)) > 0 {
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

// stride is how many lines lie between two remembered offsets.
const stride = 256

// List is a file that Clean wrote.
type List struct {
	path    string
	offsets []int64 // of every stride-th line, as far as it has been read
}

// NewList returns the list at path. It is not safe for concurrent use.
func NewList(path string) *List { return &List{path: path, offsets: []int64{0}} }

// Lines returns up to count lines, from line first on, counted from zero.
func (l *List) Lines(first int64, count int) (lines []string, err error) {
	file, err := os.Open(l.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	mark := min(first/stride, int64(len(l.offsets)-1))
	offset := l.offsets[mark]
	in := bufio.NewReader(io.NewSectionReader(file, offset, 1<<62))
	for n := mark * stride; len(lines) < count; n++ {
		if n == int64(len(l.offsets))*stride {
			l.offsets = append(l.offsets, offset)
		}
		line, err := in.ReadString('\n')
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if offset += int64(len(line)); n >= first {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines, nil
}

// ApplyLines returns argv with {} standing for the lines, each as one argument. A word
// that holds {} is repeated for each line; with none, the lines come last. In the
// line of a shell's -c, {} becomes a reference to them, so that they are never shell text.
func ApplyLines(argv, lines []string) (applied []string) {
	script := shellLine(argv)
	if script > 0 && (strings.Contains(argv[script], "{}") || len(argv) == script+1) {
		return applyToLine(argv, script, lines)
	}
	if !slices.ContainsFunc(argv, func(word string) bool { return strings.Contains(word, "{}") }) {
		return slices.Concat(argv, lines)
	}
	for _, word := range argv {
		if !strings.Contains(word, "{}") {
			applied = append(applied, word)
			continue
		}
		for _, line := range lines {
			applied = append(applied, strings.ReplaceAll(word, "{}", line))
		}
	}
	return applied
}

// shellLine returns the index of the line that a shell in argv is told to run, or zero.
func shellLine(argv []string) int {
	inShell := false
	for i, word := range argv[:len(argv)-1] {
		if inShell && strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.HasSuffix(word, "c") {
			return i + 1
		}
		inShell = inShell || slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh"}, filepath.Base(word))
	}
	return 0
}

func applyToLine(argv []string, script int, lines []string) []string {
	line, own := argv[script], argv[script+1:]
	if !strings.Contains(line, "{}") {
		line = strings.TrimRight(line, " \t\n") + " {}"
	}
	if len(own) == 0 {
		own = []string{"sh"} // $0
	}
	// The lines follow the shell's own arguments, and are set aside where a function or `shift` cannot hide them.
	var prelude, references []string
	for i := range lines {
		name := fmt.Sprintf("hecate_item%d", i)
		prelude, references = append(prelude, fmt.Sprintf("%s=${%d};", name, len(own)+i)), append(references, "${"+name+"}")
	}
	line = strings.Join(prelude, "") + " " + substitute(line, strings.Join(references, `" "`))
	return slices.Concat(argv[:script], []string{line}, own, lines)
}

// substitute replaces each {} by a reference in double quotes, whatever quotes it stood in.
func substitute(line, reference string) string {
	var out strings.Builder
	var quote byte
	var outer []byte // the quotes that each open $( interrupted
	for i := 0; i < len(line); i++ {
		start := i
		switch c := line[i]; {
		case strings.HasPrefix(line[i:], "{}"):
			i++
			out.WriteString(map[byte]string{0: `"` + reference + `"`, '"': reference, '\'': `'"` + reference + `"'`}[quote])
			continue
		case quote != '\'' && c == '\\':
			i = min(i+1, len(line)-1)
		case quote != '\'' && strings.HasPrefix(line[i:], "$("):
			i, outer, quote = i+1, append(outer, quote), 0
		case quote == 0 && c == ')' && len(outer) > 0:
			quote, outer = outer[len(outer)-1], outer[:len(outer)-1]
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		}
		out.WriteString(line[start : i+1])
	}
	return out.String()
}
