// Package tomlwalk flattens a TOML document into entries with line numbers, so that the caller can report the line of
// an invalid value.
package tomlwalk

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// Entry is a table header, or a key with its values.
type Entry struct {
	Path []string
	Line int
	// Table is set for a header or an inline table, whose keys follow as entries.
	Table bool
	// List is set if the value is an array.
	List   bool
	Values []Value
}

// Value is a string, number or boolean, as text.
type Value struct {
	Text string
	Line int
}

// Error is an error on one line of a document.
type Error struct {
	Line  int
	Cause error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Cause) }

// Walk returns the entries of a document in order, or an *Error.
func Walk(data []byte) ([]Entry, error) {
	if err := toml.Unmarshal(data, &struct{}{}); err != nil {
		return nil, syntaxError(data, err)
	}
	w := walker{}
	for i, b := range data {
		if b == '\n' {
			w.lineEnds = append(w.lineEnds, uint32(i))
		}
	}
	var parser unstable.Parser
	var table []string
	parser.Reset(data)
	for parser.NextExpression() && w.err == nil {
		switch node := parser.Expression(); node.Kind {
		case unstable.KeyValue:
			w.keyValue(table, node)
		case unstable.ArrayTable:
			path, line := w.key(nil, node)
			w.err = &Error{line, fmt.Errorf("write [%[1]s.NAME] with single brackets, not [[%[1]s]]", path[0])}
		default:
			entry := Entry{Table: true}
			entry.Path, entry.Line = w.key(nil, node)
			w.entries = append(w.entries, entry)
			table = entry.Path
		}
	}
	return w.entries, errors.Join(w.err, parser.Error())
}

func syntaxError(data []byte, err error) error {
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	decode, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return &Error{1, errors.New(cause)}
	}
	line, _ := decode.Position()
	if lines := strings.Split(string(data), "\n"); line >= 1 && line <= len(lines) {
		cause += hint(lines[line-1])
	}
	return &Error{line, errors.New(cause)}
}

// hint returns advice on a common mistake in a line that has a syntax error, or "".
func hint(line string) string {
	_, value, _ := strings.Cut(line, "=")
	value = strings.TrimSpace(value)
	lower := strings.ToLower(value)
	isBool := strings.HasPrefix(lower, "true") || strings.HasPrefix(lower, "false")
	switch {
	case strings.ContainsAny(line, "“”‘’"):
		return ` (use straight quotes, ")`
	case strings.Contains(line, "\u00a0"):
		return " (the line has a no-break space)"
	case isBool && lower != value:
		return " (write true and false in lower case)"
	case !isBool && value != "" && !strings.ContainsAny(value, `"'`):
		if _, err := strconv.ParseFloat(strings.Fields(value)[0], 64); err != nil {
			return " (text, sizes and durations go in quotes)"
		}
	}
	return ""
}

type walker struct {
	lineEnds []uint32 // the offset of each newline
	entries  []Entry
	err      error
}

func (w *walker) line(node *unstable.Node) int {
	before, _ := slices.BinarySearch(w.lineEnds, node.Raw.Offset)
	return before + 1
}

// key returns the full path of a node's dotted key, and its line.
func (w *walker) key(prefix []string, node *unstable.Node) (path []string, line int) {
	path = slices.Clone(prefix)
	for parts := node.Key(); parts.Next(); {
		path = append(path, string(parts.Node().Data))
		line = w.line(parts.Node())
	}
	return path, line
}

func (w *walker) keyValue(prefix []string, node *unstable.Node) {
	var entry Entry
	entry.Path, entry.Line = w.key(prefix, node)
	switch value := node.Value(); value.Kind {
	case unstable.InlineTable:
		entry.Table = true
		w.entries = append(w.entries, entry)
		for children := value.Children(); children.Next(); {
			w.keyValue(entry.Path, children.Node())
		}
		return
	case unstable.Array:
		entry.List = true
		for items := value.Children(); items.Next(); {
			entry.Values = append(entry.Values, w.scalar(items.Node(), entry.Line))
		}
	default:
		entry.Values = []Value{w.scalar(value, entry.Line)}
	}
	w.entries = append(w.entries, entry)
}

func (w *walker) scalar(node *unstable.Node, line int) Value {
	value := Value{Text: string(node.Data), Line: max(line, w.line(node))}
	switch node.Kind {
	case unstable.Array, unstable.InlineTable:
		w.err = &Error{line, errors.New("a list here holds plain values, not lists or tables")}
	case unstable.Integer, unstable.Float:
		value.Text = strings.ReplaceAll(value.Text, "_", "")
	default:
	}
	return value
}
