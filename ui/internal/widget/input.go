package widget

import (
	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"hecate/ui/internal/style"
)

// Input is a one-line text field.
type Input struct{ textinput.Model }

// NewInput returns a field that holds value and does not have the focus.
func NewInput(value string) *Input {
	model := textinput.New()
	model.Prompt = ""
	model.PlaceholderStyle = style.Faint
	model.CompletionStyle = style.Faint
	model.KeyMap.Paste.SetEnabled(false) // over SSH it would read the wrong machine's clipboard
	model.Cursor.SetMode(cursor.CursorStatic)
	model.SetValue(value)
	return &Input{model}
}

// Type applies a key to the field.
func (in *Input) Type(key tea.KeyMsg) {
	in.Model, _ = in.Update(key) // only blinking and the clipboard return commands, and both are off
}

// Draw draws the field in at most width columns, scrolled to its cursor.
func (in *Input) Draw(width int) string {
	if textWidth := max(1, width-1); in.Width != textWidth {
		in.Width = textWidth
		in.SetCursor(in.Position()) // recomputes the scroll position
	}
	return ansi.Truncate(in.View(), width, "")
}
