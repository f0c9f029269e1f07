package ui

import (
	"fmt"

	"hecate/internal/render/describe"
	"hecate/ui/internal/draw"
)

// page is the scroll position of a screen of text.
type page struct{ top int }

func (p *page) scroll(rows int) { p.top = max(0, p.top+rows) }

// frame returns exactly height lines: a title, and the part of the body that is in sight.
func (p *page) frame(c *console, title string, body []string, width, height int) []string {
	p.top = max(0, min(p.top, len(body)-(height-1)))
	note := ""
	if len(body) > height-1 {
		note = fmt.Sprintf("%d-%d of %d", p.top+1, p.top+height-1, len(body))
	}
	return draw.Fill(append([]string{c.rule(title, note, width)}, body[p.top:]...), height)
}

// facts lines up labelled rows, wrapping their values so that nothing is cut.
func (c *console) facts(rows describe.Rows, width int) (lines []string) {
	labels := 0
	for _, row := range rows {
		labels = max(labels, draw.Width(row.Label)+2)
	}
	for _, row := range rows {
		label := row.Label
		for _, line := range draw.Wrap(row.Value, width-labels-2) {
			lines, label = append(lines, " "+faint.Render(c.Fit(label, labels))+line), ""
		}
	}
	return lines
}
