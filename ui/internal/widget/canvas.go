// Package widget holds the styled parts that screens are built from: headings, tables, list cursors, scrolling pages
// and text fields. A widget is drawn as a slice of lines.
package widget

import (
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/style"
)

// The screen widths at which layouts change.
const (
	// Medium is the width from which a job's type and name get a column each, and figures go side by side.
	Medium = 110
	// Wide is the width from which lists show their optional columns.
	Wide = 170
)

// Canvas holds what all parts of one frame are drawn with.
type Canvas struct {
	draw.Glyphs
	// Now is the time that ages in the frame are relative to.
	Now time.Time
}

// Heading draws a pane's top edge, with a title on the left and a note on the right. The note is left out if it does
// not fit.
func (c Canvas) Heading(title, note string, width int) string {
	line := style.Faint.Render(c.Rule) + " " + style.Strong.Render(c.Cut(title, width-4)) + " "
	note = draw.When(note != "", " "+note+" ")
	if draw.Width(line)+draw.Width(note)+2 > width {
		note = ""
	}
	fill := strings.Repeat(c.Rule, max(0, width-draw.Width(line)-draw.Width(note)-1))
	return line + style.Faint.Render(fill+note+c.Rule)
}

// SideBySide joins two panes with a divider. Each pane must begin with its heading.
func (c Canvas) SideBySide(left, right []string, leftWidth, height int) (lines []string) {
	left, right = draw.Fill(left, height), draw.Fill(right, height)
	for i := range left {
		divider := c.Divider
		if i == 0 {
			divider = c.Junction
		}
		lines = append(lines, c.Fit(left[i], leftWidth)+style.Faint.Render(divider)+right[i])
	}
	return lines
}

// Facts aligns labelled rows. Long values are wrapped, never cut.
func (c Canvas) Facts(rows describe.Rows, width int) (lines []string) {
	labelWidth := 0
	for _, row := range rows {
		labelWidth = max(labelWidth, draw.Width(row.Label)+2)
	}
	for _, row := range rows {
		lines = append(lines, c.Labelled(row.Label, labelWidth, draw.Wrap(row.Value, width-labelWidth-2)...)...)
	}
	return lines
}

// Labelled indents values by labelWidth, and puts the label in front of the first.
func (c Canvas) Labelled(label string, labelWidth int, values ...string) (lines []string) {
	for _, value := range values {
		lines = append(lines, " "+style.Faint.Render(c.Fit(label, labelWidth))+value)
		label = ""
	}
	return lines
}

// Meter draws a bar for a fraction, with the filled part in the given style.
func (c Canvas) Meter(fill lipgloss.Style, fraction float64, width int) string {
	filled, empty := c.Bar(fraction, width)
	return fill.Render(filled) + style.Faint.Render(empty)
}

// Paragraph wraps words within a margin, in one style.
func Paragraph(s lipgloss.Style, words string, width int) []string {
	lines := draw.Wrap(words, width-2)
	for i, line := range lines {
		lines[i] = " " + s.Render(line)
	}
	return lines
}

// Error draws an error as a paragraph.
func Error(err error, width int) []string {
	return Paragraph(style.Bad, text.Clean(err.Error()), width)
}

// Verbatim breaks text at exactly width and adds no margin, so that it can be copied from the screen.
func Verbatim(s string, width int) []string {
	return strings.Split(ansi.Hardwrap(s, width, true), "\n")
}
