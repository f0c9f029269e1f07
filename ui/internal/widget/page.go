package widget

import (
	"fmt"

	"hecate/ui/internal/draw"
)

// Page is the scroll position of a screen of text. A screen that embeds it can be scrolled.
type Page struct{ top int }

// Scroll moves down by rows, or up if rows is negative.
func (p *Page) Scroll(rows int) { p.top = max(0, p.top+rows) }

// Frame returns exactly height lines: a heading and the visible part of body.
func (p *Page) Frame(c Canvas, title string, body []string, width, height int) []string {
	visible := height - 1
	p.top = max(0, min(p.top, len(body)-visible))
	note := ""
	if len(body) > visible {
		note = fmt.Sprintf("%d-%d of %d", p.top+1, p.top+visible, len(body))
	}
	return draw.Fill(append([]string{c.Heading(title, note, width)}, body[p.top:]...), height)
}
