package dialog

import (
	"context"

	"hecate/internal/client"
	"hecate/internal/render/text"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// Body draws the whole content of a text page. It is called for every frame.
type Body func(c widget.Canvas, width int) []string

// TextPage is a read-only page that scrolls.
type TextPage struct {
	widget.Page
	title string
	Body  Body
}

// OpenText opens a text page.
func OpenText(h screen.Host, title string, body Body) *TextPage {
	p := &TextPage{title: text.Clean(title), Body: body}
	h.Open(p)
	return p
}

// OpenPending opens a text page that shows placeholder while fetch runs in the background. It then shows the body or
// the error that fetch returned.
func OpenPending(h screen.Host, title, placeholder string, fetch func(context.Context, *client.Client) (Body, error)) {
	p := OpenText(h, title, func(_ widget.Canvas, width int) []string {
		return widget.Paragraph(style.Faint, placeholder, width)
	})
	h.Go(func(ctx context.Context, coordinator *client.Client) func() {
		body, err := fetch(ctx, coordinator)
		if err != nil {
			body = func(_ widget.Canvas, width int) []string { return widget.Error(err, width) }
		}
		return func() { p.Body = body }
	})
}

// Scope implements screen.Screen.
func (*TextPage) Scope() keymap.Scope { return keymap.TextPage }

// Draw implements screen.Screen.
func (p *TextPage) Draw(c widget.Canvas, width, height int) []string {
	return p.Frame(c, p.title, p.Body(c, width), width, height)
}
