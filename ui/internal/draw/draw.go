// Package draw lays out text by its width on a terminal. It does no I/O and reads no clock.
package draw

import (
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"hecate/internal/render/plot"
)

// Glyphs is a set of characters for drawing lines, bars and plots.
type Glyphs struct {
	Rule, Divider, Junction string
	Full, Empty             string
	Ellipsis                string
	// Planned, Booked and Free fill a timeline. Dot marks what is as usual.
	Planned, Booked, Free, Dot string
	// Unfocused marks the selected row of a list that does not have the focus.
	Unfocused string
	// Levels are the steps of a sparkline, lowest first.
	Levels []string
	Plot   plot.Glyphs
}

// The glyphs for terminals that support UTF-8, and for those that may not.
var (
	Unicode = Glyphs{
		Rule: "─", Divider: "│", Junction: "┬", Full: "█", Empty: "░", Ellipsis: "…", Unfocused: "›",
		Planned: "▒", Booked: "░", Free: "·", Dot: "·",
		Levels: strings.Split("▁▂▃▄▅▆▇█", ""), Plot: plot.Unicode,
	}
	ASCII = Glyphs{
		Rule: "-", Divider: "|", Junction: "+", Full: "#", Empty: ".", Ellipsis: "~", Unfocused: ":",
		Planned: "+", Booked: "=", Free: ".", Dot: ".",
		Levels: strings.Split("_.-=+*#", ""), Plot: plot.ASCII,
	}
)

// Width returns the columns that s takes.
func Width(s string) int { return ansi.StringWidth(s) }

// Cut shortens s to width, and marks the cut with an ellipsis. It keeps the colours in s.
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

// Spark draws a sparkline of fractions, oldest first, in exactly width columns. If there are more values than columns,
// each column shows the highest of the values that it covers. A negative value means unknown, and is drawn as a gap.
func (g Glyphs) Spark(values []float32, width int) string {
	if width <= 0 {
		return ""
	}
	var cells []string
	for group := range slices.Chunk(values, max(1, (len(values)+width-1)/width)) {
		if peak := float64(slices.Max(group)); peak >= 0 {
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

// Head returns at most the first n items. A negative n counts as zero.
func Head[S ~[]E, E any](items S, n int) S { return items[:min(len(items), max(0, n))] }

// When returns s if the condition holds, and "" otherwise.
func When(condition bool, s string) string {
	if condition {
		return s
	}
	return ""
}

// Fill cuts lines, or pads them with empty lines, to exactly height.
func Fill(lines []string, height int) []string {
	filled := make([]string, max(0, height))
	copy(filled, lines)
	return filled
}
