package widget

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"hecate/ui/internal/draw"
	"hecate/ui/internal/style"
)

// Selection says which row of a table is selected, and whether the table has the keyboard focus.
type Selection struct {
	Row     int
	Focused bool
}

// Table draws rows under their column titles.
func (c Canvas) Table(columns []draw.Column, rows [][]string, width int) []string {
	lines, _ := c.List(columns, rows, width, Selection{Row: -1})
	return lines
}

// List draws a table with a selected row, which is highlighted if the list has the focus and only marked otherwise.
// It also returns the width of each column.
func (c Canvas) List(columns []draw.Column, rows [][]string, width int, s Selection) (lines []string, widths []int) {
	widths = draw.Widths(columns, rows, width-2)
	lines = []string{"  " + style.Faint.Render(c.Row(columns, widths, draw.Titles(columns)))}
	for i, cells := range rows {
		line := c.Row(columns, widths, cells)
		switch {
		case i != s.Row:
			lines = append(lines, "  "+line)
		case s.Focused:
			lines = append(lines, highlighted("> "+line))
		default:
			lines = append(lines, style.Faint.Render(c.Unfocused)+" "+line)
		}
	}
	return lines, widths
}

// highlighted draws a line in reverse video, except for its bars and sparklines, which would then show the opposite.
func highlighted(line string) (drawn string) {
	isPlot := func(r rune) bool { return r >= '▁' && r <= '█' || r == '░' }
	column := 0
	for rest := ansi.Strip(line); rest != ""; {
		words := rest
		if i := strings.IndexFunc(rest, isPlot); i >= 0 {
			words = rest[:i]
		}
		after := strings.TrimLeftFunc(rest[len(words):], isPlot)
		from := column + draw.Width(words)
		column = from + draw.Width(rest[len(words):len(rest)-len(after)])
		if drawn += style.Selected.Render(words); column > from {
			drawn += ansi.Cut(line, from, column)
		}
		rest = after
	}
	return drawn
}

// WrappedTable draws a table whose last column is wrapped, not cut. If that column would be too narrow, its text goes
// on separate lines under each row. It modifies rows.
func (c Canvas) WrappedTable(columns []draw.Column, rows [][]string, width int) []string {
	const minLastWidth = 24
	widths := draw.Widths(columns, rows, width-2)
	last := len(columns) - 1
	inline := widths[last] >= minLastWidth
	wrapWidth, indent := widths[last], width-1-widths[last]
	if !inline {
		widths[last] = 0
		wrapWidth, indent = width-5, 3
	}
	lines := []string{" " + style.Faint.Render(c.Row(columns, widths, draw.Titles(columns)))}
	for _, row := range rows {
		rest := draw.Wrap(row[last], wrapWidth)
		if inline {
			row[last], rest = rest[0], rest[1:]
		}
		lines = append(lines, " "+c.Row(columns, widths, row))
		for _, line := range rest {
			lines = append(lines, draw.Spaces(indent)+line)
		}
	}
	return lines
}
