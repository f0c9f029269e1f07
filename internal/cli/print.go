package cli

import (
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"hecate/internal/describe"
	"hecate/internal/text"
)

func printJSON[T any](value T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printTable prints cells in columns, by display width. Those listed in right are aligned to the right.
func printTable(rows [][]string, right ...int) error {
	var widths []int
	for _, row := range rows {
		for i := range row {
			if row[i] = text.Clean(row[i]); i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			if padding := strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)); slices.Contains(right, i) {
				line += padding + cell + "  "
			} else {
				line += cell + padding + "  "
			}
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(os.Stdout, out.String())
	return err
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
