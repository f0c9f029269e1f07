// Package dialog holds the general-purpose screens: a yes/no question, a one-line prompt and a read-only text page.
package dialog

import (
	"hecate/internal/render/text"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// Question asks the user to confirm an action. Dismissing it means no.
type Question struct {
	host       screen.Host
	title      string
	paragraphs []string
	onYes      func()
}

// Confirm opens a question, and calls onYes if the user answers yes.
func Confirm(h screen.Host, title string, onYes func(), paragraphs ...string) {
	screen.ClearStatus(h)
	h.Open(&Question{host: h, title: title, paragraphs: paragraphs, onYes: onYes})
}

// Yes closes the question and runs its action.
func (q *Question) Yes() {
	q.host.Dismiss(q)
	q.onYes()
}

// Scope implements screen.Screen.
func (*Question) Scope() keymap.Scope { return keymap.Question }

// Draw implements screen.Screen.
func (q *Question) Draw(c widget.Canvas, width, _ int) []string {
	lines := []string{c.Heading(text.Clean(q.title)+" [y/N]", "", width)}
	for _, words := range q.paragraphs {
		lines = append(lines, widget.Paragraph(style.Plain, text.Clean(words), width)...)
	}
	return lines
}
