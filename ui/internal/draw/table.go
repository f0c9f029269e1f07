package draw

import "strings"

// Column describes one column of a table. The last column takes the remaining width.
type Column struct {
	Title string
	// Right aligns the cells to the right.
	Right bool
	// Min and Max limit the width. A Max of zero means no limit. Other columns are dropped until the last column
	// has its Min.
	Min, Max int
	// Drop is the order in which columns are dropped when space runs out, lowest first. Zero means never.
	Drop int
	// Sparse leaves the column out while all its cells are empty.
	Sparse bool
}

const gap = 2

// Widths returns each column's width in a table of this width, or zero for one that is dropped.
func Widths(columns []Column, rows [][]string, width int) []int {
	last := len(columns) - 1
	widths := make([]int, len(columns))
	used := 0
	for i, column := range columns[:last] {
		for _, row := range rows {
			widths[i] = max(widths[i], Width(row[i]))
		}
		if column.Sparse && widths[i] == 0 {
			continue
		}
		widths[i] = max(widths[i], column.Min, Width(column.Title))
		if column.Max > 0 {
			widths[i] = min(widths[i], column.Max)
		}
		used += widths[i] + gap
	}
	for drop := 1; drop <= len(columns) && width-used < columns[last].Min; drop++ {
		for i, column := range columns[:last] {
			if column.Drop == drop && widths[i] > 0 {
				used -= widths[i] + gap
				widths[i] = 0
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
