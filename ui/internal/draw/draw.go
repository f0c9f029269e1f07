// Package draw lays out text by its width on a terminal. It is pure.
package draw

import (
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"hecate/internal/render/plot"
)

// Glyphs are the characters that things are drawn with.
type Glyphs struct {
	Rule, Divider, Junction string
	Full, Empty             string
	// Resting marks the selected row of a list that does not have the focus.
	Ellipsis, Resting string
	Levels            []string
	Plot              plot.Glyphs
}

// The glyphs for terminals that take UTF-8, and for those that may not.
var (
	Unicode = Glyphs{"─", "│", "┬", "█", "░", "…", "›", strings.Split("▁▂▃▄▅▆▇█", ""), plot.Unicode}
	ASCII   = Glyphs{"-", "|", "+", "#", ".", "~", ":", strings.Split("_.-=+*#", ""), plot.ASCII}
)

// Width returns the columns that s takes.
func Width(s string) int { return ansi.StringWidth(s) }

// Cut shortens s to width, marking the cut. Colours in s survive.
func (g Glyphs) Cut(s string, width int) string {
	if width <= 0 {
		return ""
	}
	return ansi.Truncate(s, width, g.Ellipsis)
}

// Fit cuts or pads s to exactly width.
func (g Glyphs) Fit(s string, width int) string {
	s = g.Cut(s, width)
	return s + Spaces(width-Width(s))
}

// Right is Fit with the padding on the left.
func (g Glyphs) Right(s string, width int) string {
	s = g.Cut(s, width)
	return Spaces(width-Width(s)) + s
}

// Ends puts left and right at the two ends of a line. If they do not both fit, right is left out.
func (g Glyphs) Ends(left, right string, width int) string {
	if gap := width - Width(left) - Width(right); gap >= 1 {
		return left + Spaces(gap) + right
	}
	return g.Fit(left, width)
}

// Spaces returns n spaces, or none if n is negative.
func Spaces(n int) string { return strings.Repeat(" ", max(0, n)) }

// Bar returns the filled and the empty part of a bar that shows a fraction.
func (g Glyphs) Bar(fraction float64, width int) (filled, empty string) {
	width = max(0, width)
	n := int(math.Round(min(1, max(0, fraction)) * float64(width)))
	return strings.Repeat(g.Full, n), strings.Repeat(g.Empty, width-n)
}

// Spark plots fractions, oldest first, in exactly width columns. Where there are
// more values than columns, a column shows the highest of its share. A negative
// value is unknown, and shows as a gap.
func (g Glyphs) Spark(values []float32, width int) string {
	if width <= 0 {
		return ""
	}
	var cells []string
	for share := range slices.Chunk(values, max(1, (len(values)+width-1)/width)) {
		if peak := float64(slices.Max(share)); peak >= 0 {
			cells = append(cells, g.Levels[int(math.Round(min(1, peak)*float64(len(g.Levels)-1)))])
		} else {
			cells = append(cells, " ")
		}
	}
	return Spaces(width-len(cells)) + strings.Join(cells, "")
}

// Wrap breaks s into lines of at most width, between words where it can.
func Wrap(s string, width int) []string { return strings.Split(ansi.Wrap(s, max(1, width), ""), "\n") }

// Clip keeps the first height lines, and marks the last of them if more follow.
func (g Glyphs) Clip(lines []string, width, height int) []string {
	if len(lines) <= height {
		return lines
	}
	kept := slices.Clone(lines[:max(0, height)])
	if height > 0 {
		kept[height-1] = g.Cut(kept[height-1]+" "+strings.TrimSpace(lines[height])+Spaces(width), width)
	}
	return kept
}

// Fill returns exactly height lines.
func Fill(lines []string, height int) []string {
	filled := make([]string, max(0, height))
	copy(filled, lines)
	return filled
}
