// Package plot draws small charts in text. It is pure.
package plot

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Glyphs are the characters that a chart is drawn with.
type Glyphs struct {
	// Parts fill a cell from the bottom, the last wholly.
	Parts              []string
	Axis, Corner, Base string
	// Marks point at a column from below.
	Marks [2]string
}

// The glyphs for terminals that take UTF-8, and for those that may not.
var (
	Unicode = Glyphs{strings.Split("▁▂▃▄▅▆▇█", ""), "│", "└", "─", [2]string{"▲", "△"}}
	ASCII   = Glyphs{[]string{"_", "=", "#"}, "|", "+", "-", [2]string{"^", "*"}}
)

// UTF8 reports whether the locale says that the terminal takes more than ASCII.
func UTF8(getenv func(string) string) bool {
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	return strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")
}

// Chart is columns over an axis.
type Chart struct {
	Title string
	// Values are stretched or thinned to the width. A negative one is unknown.
	Values []float64
	// Top is the value at the top, or zero for the largest. Unit words it.
	Top  float64
	Unit func(float64) string
	// Labels are spread along the axis: at its ends or, if there is one for each value, under those.
	Labels []string
	Marks  []Mark
	// Margin is the least number of lines under the labels, so that charts side by side share an axis.
	Margin int
}

// Mark points at a place on the axis, as a fraction of its length. A chart has two at most.
type Mark struct {
	At    float64
	Label string
}

const gutter = 7

// Draw returns at most height lines of at most width, or none if that is too small. paint colours the columns.
func (c Chart) Draw(g Glyphs, width, height int, paint func(string) string) []string {
	rows, columns := height-3-max(len(c.Marks), c.Margin), width-gutter-1
	if rows < 1 || columns < 8 || len(c.Values) == 0 {
		return nil
	}
	levels, top := c.fit(columns), cmp.Or(c.Top, max(slices.Max(c.Values), 0), 1)
	lines := []string{clip(c.Title, width)}
	for row := rows - 1; row >= 0; row-- {
		var cells strings.Builder
		for _, level := range levels {
			cells.WriteString(g.cell(level/top*float64(rows)-float64(row), row == 0))
		}
		label := map[int]string{0: "0", rows - 1: c.Unit(top)}[row]
		lines = append(lines, right(label, gutter)+g.Axis+paint(cells.String()))
	}
	lines = append(lines, right("", gutter)+g.Corner+strings.Repeat(g.Base, columns), right("", gutter+1)+c.axis(columns))
	for i, mark := range c.Marks {
		at := gutter + 1 + min(int(mark.At*float64(columns)), columns-1)
		if at+2+len(mark.Label) <= width {
			lines = append(lines, right("", at)+g.Marks[i]+" "+mark.Label)
		} else {
			lines = append(lines, right(mark.Label+" ", at)+g.Marks[i])
		}
	}
	return lines
}

// cell shows how much of a row a column fills. Anything above zero shows in the lowest.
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

// fit gives each column the highest of the values that fall in it. Bars stand apart.
func (c Chart) fit(columns int) []float64 {
	levels, n := make([]float64, columns), len(c.Values)
	for i := range levels {
		from := i * n / columns
		if levels[i] = slices.Max(c.Values[from:max(from+1, (i+1)*n/columns)]); c.isBars() && columns >= 2*n && (i+1)*n/columns != from {
			levels[i] = 0
		}
	}
	return levels
}

// axis leaves out a label that would touch the one before.
func (c Chart) axis(columns int) (line string) {
	for i, label := range c.Labels {
		at := i * (columns - len(label)) / max(1, len(c.Labels)-1)
		if c.isBars() {
			at = (i*columns + len(c.Labels) - 1) / len(c.Labels)
		}
		if (i == 0 || at > len(line)) && at+len(label) <= columns {
			line += right("", at-len(line)) + label
		}
	}
	return line
}

// clip and right are for ASCII, which titles and labels are.
func clip(s string, width int) string { return s[:min(len(s), max(0, width))] }

func right(s string, width int) string {
	return strings.Repeat(" ", max(0, width-len(s))) + clip(s, width)
}
