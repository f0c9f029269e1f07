package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"hecate/internal/render/describe"
	"hecate/internal/render/text"
)

func printJSON[T any](value T) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := os.Stdout.WriteString(text.EscapeJSON(out.String()))
	return err
}

// printTable prints cells in columns, by display width. Those listed in right are aligned to the right.
func printTable(rows [][]string, right ...int) error { return writeTable(os.Stdout, rows, right...) }

func writeTable(to io.Writer, rows [][]string, right ...int) error {
	var widths []int
	for _, row := range rows {
		for i := range row {
			if row[i] = text.Clean(row[i]); i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], width(row[i]))
		}
	}
	out := bufio.NewWriterSize(to, 64<<10)
	var line []byte
	for _, row := range rows {
		line = line[:0]
		for i, cell := range row {
			before, after := 0, widths[i]-width(cell)
			if slices.Contains(right, i) {
				before, after = after, before
			}
			line = pad(append(pad(line, before), cell...), after+2)
		}
		_, _ = out.Write(append(bytes.TrimRight(line, " "), '\n')) // Flush tells
	}
	return out.Flush()
}

func width(cell string) int {
	if text.IsPlain(cell) {
		return len(cell)
	}
	return ansi.StringWidth(cell)
}

func pad(line []byte, spaces int) []byte {
	for range spaces {
		line = append(line, ' ')
	}
	return line
}

func printRows(rows describe.Rows) error {
	var cells [][]string
	for _, row := range rows {
		if row.Source == "" {
			cells = append(cells, []string{row.Label, row.Value})
		} else {
			cells = append(cells, []string{row.Label, row.Value, string(row.Source), row.Note})
		}
	}
	return printTable(cells)
}

func printLine(line string) error { return printTable([][]string{{line}}) }

func orDash[T ~string](s T) string {
	if s == "" {
		return "-"
	}
	return string(s)
}
