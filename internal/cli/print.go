package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"slices"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/plot"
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

func printLine(line string) error { return printTable([][]string{{line}}) }

// printLines prints each string on a line of its own.
func printLines(lines []string) error {
	return printTable(jsonout.Map(lines, func(line string) []string { return []string{line} }))
}

// printRows prints labelled values, with the source and note of those that have a source.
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

// printTable is writeTable to stdout.
func printTable(rows [][]string, rightAligned ...int) error {
	return writeTable(os.Stdout, rows, rightAligned...)
}

// writeTable writes rows in columns that are aligned by display width. rightAligned lists column indexes. It replaces
// each cell of rows with text that is safe for a terminal.
func writeTable(w io.Writer, rows [][]string, rightAligned ...int) error {
	var widths []int
	for _, row := range rows {
		for i := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			row[i] = text.Clean(row[i])
			widths[i] = max(widths[i], displayWidth(row[i]))
		}
	}
	const gap = 2
	out := bufio.NewWriterSize(w, 64<<10)
	var line []byte
	for _, row := range rows {
		line = line[:0]
		for i, cell := range row {
			before, after := 0, widths[i]-displayWidth(cell)
			if slices.Contains(rightAligned, i) {
				before, after = after, before
			}
			line = appendSpaces(line, before)
			line = append(line, cell...)
			line = appendSpaces(line, after+gap)
		}
		_, _ = out.Write(append(bytes.TrimRight(line, " "), '\n')) // Flush returns the error
	}
	return out.Flush()
}

func displayWidth(cell string) int {
	if text.IsPlain(cell) {
		return len(cell)
	}
	return ansi.StringWidth(cell)
}

func appendSpaces(line []byte, n int) []byte {
	for range n {
		line = append(line, ' ')
	}
	return line
}

// printCharts prints charts side by side, as many in a row as fit the terminal.
func printCharts(charts ...plot.Chart) error {
	const width, height = 39, 10
	glyphs := plot.ASCII
	if plot.UTF8(os.Getenv) {
		glyphs = plot.Unicode
	}
	columns, _, _ := term.GetSize(int(os.Stdout.Fd()))
	perRow := max(1, cmp.Or(columns, 80)/(width+1))
	unstyled := func(s string) string { return s }
	for group := range slices.Chunk(charts, perRow) {
		rows := make([][]string, height+1) // the first stays blank
		for _, chart := range group {
			for i, line := range chart.Draw(glyphs, width, height, unstyled) {
				rows[i+1] = append(rows[i+1], line)
			}
		}
		if err := printTable(rows); err != nil {
			return err
		}
	}
	return nil
}

// printer prints a report of several parts to stdout. After the first error it prints nothing, and keeps the error.
type printer struct{ err error }

func (p *printer) line(line string) { p.table([][]string{{line}}) }

func (p *printer) table(rows [][]string, rightAligned ...int) {
	if p.err == nil {
		p.err = printTable(rows, rightAligned...)
	}
}

func (p *printer) rows(rows describe.Rows) {
	if p.err == nil {
		p.err = printRows(rows)
	}
}

func (p *printer) charts(charts ...plot.Chart) {
	if p.err == nil {
		p.err = printCharts(charts...)
	}
}

// raw prints text that the caller has already made safe for a terminal.
func (p *printer) raw(s string) {
	if p.err == nil {
		_, p.err = os.Stdout.WriteString(s)
	}
}
