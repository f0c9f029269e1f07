package dialog

import (
	tea "github.com/charmbracelet/bubbletea"

	"hecate/ui/internal/draw"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// PromptOptions describes a prompt. Only Label is required.
type PromptOptions struct {
	Label string
	// Value is the initial text. Placeholder is shown while the field is empty.
	Value, Placeholder string
	// OnChange is called after each key, and OnAccept after Enter has closed the prompt.
	OnChange, OnAccept func(typed string)
	// OnCancel is called if the prompt is closed in any other way.
	OnCancel func()
}

// Prompt asks for one line of text.
type Prompt struct {
	host    screen.Host
	options PromptOptions
	input   *widget.Input
}

// OpenPrompt opens a prompt. To let the user correct an answer, open the returned prompt again.
func OpenPrompt(h screen.Host, options PromptOptions) *Prompt {
	p := &Prompt{host: h, options: options, input: widget.NewInput(options.Value)}
	p.input.Placeholder = options.Placeholder
	p.input.Focus()
	h.Open(p)
	return p
}

// Accept closes the prompt and passes its text to OnAccept.
func (p *Prompt) Accept() {
	p.options.OnCancel = nil
	p.host.Dismiss(p)
	if p.options.OnAccept != nil {
		p.options.OnAccept(p.input.Value())
	}
}

// Type implements screen.TextReceiver.
func (p *Prompt) Type(key tea.KeyMsg) {
	p.input.Type(key)
	if p.options.OnChange != nil {
		p.options.OnChange(p.input.Value())
	}
}

// Close implements screen.Closer.
func (p *Prompt) Close() {
	if p.options.OnCancel != nil {
		p.options.OnCancel()
	}
}

// Scope implements screen.Screen.
func (*Prompt) Scope() keymap.Scope { return keymap.Prompt }

// Draw implements screen.Screen.
func (p *Prompt) Draw(_ widget.Canvas, width, _ int) []string {
	label := " " + style.Strong.Render(p.options.Label+":") + " "
	return []string{label + p.input.Draw(width-draw.Width(label))}
}
