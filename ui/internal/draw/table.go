package draw

import "strings"

// Column describes one column of a table. The last takes the room that is left.
type Column struct {
	Title string
	Right bool
	// Least and Most bound its width; a Most of zero is no bound. For the last
	// column, Least is the width that others are dropped to give it.
	Least, Most int
	// Drop orders the columns that go when space runs out, the lowest first. Zero never goes.
	Drop int
	// Sparse leaves the column out while all its cells are empty.
	Sparse bool
}

const gap = 2

// Widths returns each column's width in a table of this width, or zero for one that is dropped.
func Widths(columns []Column, rows [][]string, width int) []int {
	last := len(columns) - 1
	widths, used := make([]int, len(columns)), 0
	for i, column := range columns[:last] {
		for _, row := range rows {
			widths[i] = max(widths[i], Width(row[i]))
		}
		if column.Sparse && widths[i] == 0 {
			continue
		}
		if widths[i] = max(widths[i], column.Least, Width(column.Title)); column.Most > 0 {
			widths[i] = min(widths[i], column.Most)
		}
		used += widths[i] + gap
	}
	for drop := 1; drop <= len(columns) && width-used < columns[last].Least; drop++ {
		for i, column := range columns[:last] {
			if column.Drop == drop && widths[i] > 0 {
				used, widths[i] = used-widths[i]-gap, 0
			}
		}
	}
	widths[last] = max(1, width-used)
	return widths
}

// Row joins cells into a line.
func (g Glyphs) Row(columns []Column, widths []int, cells []string) string {
	var parts []string
	for i, cell := range cells {
		switch {
		case widths[i] == 0:
		case columns[i].Right:
			parts = append(parts, g.Right(cell, widths[i]))
		default:
			parts = append(parts, g.Fit(cell, widths[i]))
		}
	}
	return strings.Join(parts, Spaces(gap))
}

// Titles returns the cells of a table's heading.
func Titles(columns []Column) []string {
	titles := make([]string, len(columns))
	for i, column := range columns {
		titles[i] = column.Title
	}
	return titles
}
