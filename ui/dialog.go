package ui

import (
	caret "github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
)

// question asks for a yes. Any other answer is no.
type question struct {
	console    *console
	title      string
	paragraphs []string
	then       func() tea.Cmd
}

func (c *console) askWhether(title string, then func() tea.Cmd, paragraphs ...string) {
	c.status = message{}
	c.open(&question{console: c, title: title, paragraphs: paragraphs, then: then})
}

func (*question) scope() scope { return inQuestion }

func (q *question) yes() tea.Cmd {
	q.console.dismiss(q)
	return q.then()
}

func (q *question) draw(width, _ int) []string {
	lines := []string{q.console.rule(text.Clean(q.title)+" [y/N]", "", width)}
	for _, words := range q.paragraphs {
		lines = append(lines, paragraph(plain, text.Clean(words), width)...)
	}
	return lines
}

// prompt asks for one line of text.
type prompt struct {
	console *console
	label   string
	input   textinput.Model
	// Each of these may be nil.
	accepted  func(string) tea.Cmd
	changed   func(string)
	abandoned func()
}

func newInput(value string) textinput.Model {
	input := textinput.New()
	input.Prompt, input.PlaceholderStyle, input.CompletionStyle = "", faint, faint
	input.KeyMap.Paste.SetEnabled(false) // over SSH the clipboard is not this machine's
	input.Cursor.SetMode(caret.CursorStatic)
	input.SetValue(value)
	return input
}

func (c *console) newPrompt(label, value string, accepted func(string) tea.Cmd) *prompt {
	p := &prompt{console: c, label: label, input: newInput(value), accepted: accepted}
	p.input.Focus()
	return p
}

func (*prompt) scope() scope { return inPrompt }

func (p *prompt) typed(key tea.KeyMsg) (cmd tea.Cmd) {
	if p.input, cmd = p.input.Update(key); p.changed != nil {
		p.changed(p.input.Value())
	}
	return cmd
}

func (p *prompt) accept() tea.Cmd {
	p.abandoned = nil
	if p.console.dismiss(p); p.accepted == nil {
		return nil
	}
	return p.accepted(p.input.Value())
}

func (p *prompt) close() {
	if p.abandoned != nil {
		p.abandoned()
	}
}

func (p *prompt) draw(width, _ int) []string {
	label := " " + strong.Render(p.label+":") + " "
	return []string{label + drawInput(&p.input, width-draw.Width(label))}
}

// drawInput draws a text field in at most width columns, scrolled to its cursor.
func drawInput(input *textinput.Model, width int) string {
	if input.Width != max(1, width-1) {
		input.Width = max(1, width-1)
		input.SetCursor(input.Position())
	}
	return ansi.Truncate(input.View(), width, "")
}
