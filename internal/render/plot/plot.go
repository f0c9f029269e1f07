// Package plot draws small column charts as text. It does no I/O.
package plot

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Glyphs are the characters that a chart is drawn with.
type Glyphs struct {
	// Parts fill more and more of a cell, from the bottom up. The last fills the whole cell.
	Parts []string
	// Axis draws the vertical axis, Base the horizontal one, and Corner the place where they meet.
	Axis, Corner, Base string
	// Marks point at a column from below.
	Marks [2]string
}

// Unicode is for terminals that support UTF-8, and ASCII for all others.
var (
	Unicode = Glyphs{strings.Split("▁▂▃▄▅▆▇█", ""), "│", "└", "─", [2]string{"▲", "△"}}
	ASCII   = Glyphs{[]string{"_", "=", "#"}, "|", "+", "-", [2]string{"^", "*"}}
)

// UTF8 reports whether the locale uses UTF-8.
func UTF8(getenv func(string) string) bool {
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	return strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")
}

// Chart is a column chart. Its title and labels must be ASCII.
type Chart struct {
	Title string
	// Values are resampled to fit the width. A negative value means unknown.
	Values []float64
	// Top is the value at the top of the vertical axis, or zero to use the largest value.
	Top float64
	// Unit formats the value at the top of the vertical axis.
	Unit func(float64) string
	// Labels are spread evenly along the horizontal axis. With one label per value, the chart is a bar chart and
	// each label goes under its bar.
	Labels []string
	Marks  []Mark
	// Margin is the minimum number of lines to reserve for marks, so that the axes of adjacent charts line up.
	Margin int
}

// Mark points at a place on the horizontal axis. A chart has at most two marks.
type Mark struct {
	// At is a fraction of the axis's length.
	At    float64
	Label string
}

// gutter is the width of the labels left of the vertical axis.
const gutter = 7

// Draw renders the chart within width and height, or returns nil if it does not fit. paint colours a row of columns.
func (c Chart) Draw(g Glyphs, width, height int, paint func(string) string) []string {
	rows, columns := height-3-max(len(c.Marks), c.Margin), width-gutter-1
	if rows < 1 || columns < 8 || len(c.Values) == 0 {
		return nil
	}
	levels := c.resample(columns)
	top := cmp.Or(c.Top, max(slices.Max(c.Values), 0), 1)
	lines := []string{clip(c.Title, width)}
	for row := rows - 1; row >= 0; row-- {
		var cells strings.Builder
		for _, level := range levels {
			cells.WriteString(g.cell(level/top*float64(rows)-float64(row), row == 0))
		}
		var label string
		switch row {
		case rows - 1:
			if label = c.Unit(top); len(label) > gutter { // the number is better than a cut unit
				label, _, _ = strings.Cut(label, " ")
			}
		case 0:
			label = "0"
		}
		lines = append(lines, alignRight(label, gutter)+g.Axis+paint(cells.String()))
	}
	lines = append(lines, spaces(gutter)+g.Corner+strings.Repeat(g.Base, columns))
	lines = append(lines, spaces(gutter+1)+c.labelLine(columns))
	for i, mark := range c.Marks {
		at := gutter + 1 + min(int(mark.At*float64(columns)), columns-1)
		switch {
		case at+2+len(mark.Label) <= width:
			lines = append(lines, spaces(at)+g.Marks[i]+" "+mark.Label)
		case len(mark.Label) < at:
			lines = append(lines, alignRight(mark.Label+" ", at)+g.Marks[i])
		default: // no label is better than a cut one
			lines = append(lines, spaces(at)+g.Marks[i])
		}
	}
	return lines
}

// cell returns the glyph for a cell of which the fraction filled is covered. In the lowest row, any value above zero
// is visible.
func (g Glyphs) cell(filled float64, lowest bool) string {
	parts := int(math.Round(min(filled, 1) * float64(len(g.Parts))))
	if lowest && filled > 0 {
		parts = max(parts, 1)
	}
	if parts <= 0 {
		return " "
	}
	return g.Parts[parts-1]
}

func (c Chart) isBars() bool { return len(c.Labels) == len(c.Values) }

// resample returns for each column the highest value that falls in it. It leaves a gap between bars if there is room.
func (c Chart) resample(columns int) []float64 {
	n := len(c.Values)
	gaps := c.isBars() && columns >= 2*n
	levels := make([]float64, columns)
	for i := range levels {
		from, next := i*n/columns, (i+1)*n/columns
		if gaps && next != from { // the last column of a bar
			continue
		}
		levels[i] = slices.Max(c.Values[from:max(from+1, next)])
	}
	return levels
}

// labelLine returns the line under the horizontal axis. It skips a label that would touch the previous one.
func (c Chart) labelLine(columns int) (line string) {
	for i, label := range c.Labels {
		at := i * (columns - len(label)) / max(1, len(c.Labels)-1)
		if c.isBars() {
			at = (i*columns + len(c.Labels) - 1) / len(c.Labels)
		}
		if (i == 0 || at > len(line)) && at+len(label) <= columns {
			line += spaces(at-len(line)) + label
		}
	}
	return line
}

// clip cuts ASCII text to width.
func clip(s string, width int) string { return s[:min(len(s), max(0, width))] }

// alignRight pads or cuts ASCII text to exactly width.
func alignRight(s string, width int) string { return spaces(width-len(s)) + clip(s, width) }

func spaces(n int) string { return strings.Repeat(" ", max(0, n)) }
