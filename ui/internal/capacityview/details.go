package capacityview

import (
	"slices"
	"strings"

	"hecate/internal/capacity"
	"hecate/internal/render/describe"
	"hecate/internal/render/plot"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// RequireData returns "" once the coordinator has answered, and until then a message for the user.
func (v *View) RequireData() string { return draw.When(v.data == nil, "nothing is known yet") }

// OpenDetails opens a page with all figures and charts of the selected row.
func (v *View) OpenDetails() {
	const chartHeight = 11
	dialog.OpenText(v.host, "Capacity: "+describe.RowName(v.selected()), func(c widget.Canvas, width int) []string {
		row := v.selected()
		lines := append(v.figures(c, row, width), "")
		for _, chart := range describe.Charts(row, v.whatIf.queue(row)) {
			lines = append(lines, c.Charts([]plot.Chart{chart}, width, chartHeight)...)
			lines = append(lines, "")
		}
		var rates describe.Rows
		for i, cell := range describe.CapacityRow(row)[1:] {
			rates.Add(strings.ToLower(describe.CapacityTitles[i+1]), cell)
		}
		return append(lines, c.Facts(rates, width)...)
	})
}

// figures draws a row's assessment. Its latency percentiles go in a table on the right if there is room, and
// otherwise in one more labelled line.
func (v *View) figures(c widget.Canvas, row capacity.Row, width int) []string {
	facts := describe.Judgement(v.data.Report, row, capacity.DefaultTarget)
	if row.Type != "" {
		facts = append(describe.Present(v.data.Report, row), facts...)
	}
	if q := v.whatIf.queue(row); q != nil {
		facts = slices.Insert(facts, 0, describe.Row{Label: "what if", Value: style.Unusual.Render(v.whatIf.summary(*q))})
	}
	if width < widget.Medium {
		return withPercentileLine(c, facts, describe.Percentiles(row), width)
	}
	return withPercentileTable(c, facts, describe.Percentiles(row), width)
}

func withPercentileLine(c widget.Canvas, facts describe.Rows, percentiles [][]string, width int) []string {
	const noBreakSpace = "\u00a0" // keeps a phase's name with its numbers when the line wraps
	var phases []string
	for _, cells := range percentiles[1:] {
		phases = append(phases, cells[0]+noBreakSpace+strings.Join(cells[1:], "/"))
	}
	lines := c.Facts(append(facts, describe.Row{Label: "p50/95/99", Value: strings.Join(phases, "  ")}), width)
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], noBreakSpace, " ")
	}
	return lines
}

func withPercentileTable(c widget.Canvas, facts describe.Rows, percentiles [][]string, width int) []string {
	const tableWidth, cellWidth = 30, 7
	lines := c.Facts(facts, width-tableWidth-2)
	lines = draw.Fill(lines, max(len(lines), len(percentiles)))
	for i, cells := range percentiles {
		line := style.Faint.Render(c.Fit(cells[0], cellWidth))
		for _, cell := range cells[1:] {
			line += c.Right(cell, cellWidth)
		}
		if i == 0 {
			line = style.Faint.Render(line)
		}
		lines[i] = c.Fit(lines[i], width-tableWidth) + line
	}
	return lines
}
