package widget

import (
	"slices"

	"hecate/internal/render/plot"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/style"
)

// MinChartWidth is the least width in which a chart is worth drawing.
const MinChartWidth = 26

// ChartGrid draws as many charts as fit in maxRows rows, each of the given height.
func (c Canvas) ChartGrid(charts []plot.Chart, width, height, maxRows int) (lines []string) {
	perRow := max(1, width/MinChartWidth)
	for row := range slices.Chunk(draw.Head(charts, perRow*maxRows), perRow) {
		lines = append(lines, c.Charts(row, width, height)...)
	}
	return lines
}

// Charts draws charts side by side, in exactly height lines.
func (c Canvas) Charts(charts []plot.Chart, width, height int) []string {
	const maxChartWidth = 70
	chartWidth := min(width/max(1, len(charts)), maxChartWidth) - 1
	colour := func(s string) string { return style.Active.Render(s) }
	lines := make([]string, height)
	for _, chart := range charts {
		for i, line := range draw.Fill(chart.Draw(c.Plot, chartWidth, height, colour), height) {
			if i == 0 { // the title
				line = style.Faint.Render(line)
			}
			lines[i] += " " + c.Fit(line, chartWidth)
		}
	}
	return lines
}

// Curve draws a chart's values as a sparkline of exactly width, with the newest at the right.
func (c Canvas) Curve(chart plot.Chart, width int) string {
	fractions := make([]float32, len(chart.Values))
	for i, value := range chart.Values {
		fractions[i] = float32(value / chart.Top)
	}
	return c.Spark(fractions, width)
}
