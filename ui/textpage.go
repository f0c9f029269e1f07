package ui

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"hecate/internal/render/text"
	"hecate/ui/internal/logbuf"
)

// textPage is a page that is only read.
type textPage struct {
	console *console
	title   string
	body    func(width int) []string
	page
}

func (c *console) openText(title string, body func(width int) []string) *textPage {
	p := &textPage{console: c, title: text.Clean(title), body: body}
	c.open(p)
	return p
}

// openPending opens a page that says what it waits for, until fetch has returned its body in the background.
func (c *console) openPending(title, meanwhile string, fetch func() (func(width int) []string, error)) tea.Cmd {
	p := c.openText(title, func(width int) []string { return paragraph(faint, meanwhile, width) })
	return func() tea.Msg {
		body, err := fetch()
		return result(func() tea.Cmd {
			if p.body = body; err != nil {
				p.body = func(width int) []string { return paragraph(bad, text.Clean(err.Error()), width) }
			}
			return nil
		})
	}
}

func (*textPage) scope() scope { return inText }

func (p *textPage) draw(width, height int) []string {
	return p.frame(p.console, p.title, p.body(width), width, height)
}

// safeLines turns a command's output into plain lines.
func safeLines(output []byte) (lines []string) {
	var buffer logbuf.Buffer
	buffer.Write(output)
	for i := range buffer.Len() {
		lines = append(lines, ansi.Strip(buffer.Line(i)))
	}
	return lines
}

// poll paces a screen that asks the coordinator again and again.
type poll struct {
	askedAt time.Time
	busy    bool
}

// due reports whether to ask now. If so, answered must follow.
func (p *poll) due(now time.Time, period time.Duration) bool {
	if p.busy || now.Sub(p.askedAt) < period*9/10 {
		return false
	}
	p.askedAt, p.busy = now, true
	return true
}

func (p *poll) answered() { p.busy = false }
func (p *poll) hurry()    { p.askedAt = time.Time{} }
