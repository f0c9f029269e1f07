// Package submit is the form that submits a job. It previews the routing decision while the user types.
package submit

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// The fields that are not job options. Every other field is named by its option's key.
const (
	commandField route.Key = "command"
	typeField    route.Key = "type"
	flagsField   route.Key = "flags"
)

// layout lists the fields in each row of the form.
var layout = [][]route.Key{
	{commandField},
	{typeField, "node", "executor"},
	{"needs"},
	{"cpus", "mem", "gpus", "time"},
	{"array", "out"},
	{"python", "container", "port", "idle"},
	{flagsField},
}

// tabOrder lists all fields.
var tabOrder = slices.Concat(layout...)

// Form is the submit form.
type Form struct {
	// Preview is the decision or the error that is shown under the fields.
	Preview screen.Status

	host   screen.Host
	onDone func(j clientapi.Job, created bool)
	inputs map[route.Key]*widget.Input
	focus  int // an index of tabOrder

	history []clientapi.Request // recently submitted jobs, newest first
	// historyPos is how many commands back the user has gone. At zero the fields hold the user's own text; otherwise
	// that text is saved in unsent.
	historyPos int
	unsent     clientapi.Request

	previewFor previewKey
	previewing bool
	submitting bool
	// failedUnseen is set if a submission failed after the form had closed.
	failedUnseen bool
}

// Open opens an empty form, or the last one again if its job was lost to an error. onDone is called with the outcome of
// each submission. If a job was created the form has closed by then; otherwise it shows why.
func Open(h screen.Host, last *Form, onDone func(j clientapi.Job, created bool)) *Form {
	f := newForm(h, onDone)
	if last != nil && last.failedUnseen {
		f, last.failedUnseen = last, false
	}
	screen.ClearStatus(h)
	h.Open(f)
	screen.Act(h, clientapi.Recent, wire.None{}, func(recent []clientapi.Request) { f.history = recent })
	return f
}

func newForm(h screen.Host, onDone func(clientapi.Job, bool)) *Form {
	f := &Form{host: h, onDone: onDone, inputs: map[route.Key]*widget.Input{}}
	for _, key := range tabOrder {
		f.inputs[key] = widget.NewInput("")
	}
	f.focusedInput().Focus()
	return f
}

func (f *Form) focused() route.Key { return tabOrder[f.focus] }

func (f *Form) focusedInput() *widget.Input { return f.inputs[f.focused()] }

// value returns the text that a field shows, including any suggested completion.
func (f *Form) value(key route.Key) string {
	if key == f.focused() {
		return f.inputs[key].Value() + f.completion()
	}
	return f.inputs[key].Value()
}

// setValue replaces a field's text. The cursor moves to the end only if the text changes.
func (f *Form) setValue(key route.Key, value string) {
	if input := f.inputs[key]; input.Value() != value {
		input.SetValue(value)
		input.CursorEnd()
	}
}

// Type implements screen.TextReceiver. The right arrow at the end of a field accepts the completion.
func (f *Form) Type(key tea.KeyMsg) {
	input := f.focusedInput()
	if key.Type == tea.KeyRight && input.Position() == utf8.RuneCountInString(input.Value()) {
		f.acceptCompletion()
	}
	input.Type(key)
}

// NextField accepts the completion and moves to the next field.
func (f *Form) NextField() { f.moveFocus(+1) }

// PreviousField accepts the completion and moves to the previous field.
func (f *Form) PreviousField() { f.moveFocus(-1) }

func (f *Form) moveFocus(step int) {
	f.acceptCompletion()
	f.focusedInput().Blur()
	f.focus = (f.focus + step + len(tabOrder)) % len(tabOrder)
	f.focusedInput().Focus()
}

// Scope implements screen.Screen.
func (*Form) Scope() keymap.Scope { return keymap.Form }

// Draw implements screen.Screen.
func (f *Form) Draw(c widget.Canvas, width, height int) []string {
	const previewHeight = 3
	lines := []string{c.Heading("Submit", "", width)}
	for _, row := range layout {
		line := ""
		for i, key := range row {
			line += f.drawField(c, key, (width-draw.Width(line))/(len(row)-i), i == 0)
		}
		lines = append(lines, line)
	}
	lines = append(lines, " "+style.Faint.Render(f.hint()))
	preview := widget.Paragraph(f.Preview.Style, cmp.Or(f.Preview.Text, "deciding"+c.Ellipsis), width)
	room := min(previewHeight, height-len(lines))
	return append(lines, draw.Fill(c.Clip(preview, width, room), room)...)
}

func (f *Form) drawField(c widget.Canvas, key route.Key, width int, firstInRow bool) string {
	const firstLabelWidth = 8
	label := string(key) + " "
	if firstInRow {
		label = c.Fit(label, firstLabelWidth)
	}
	room := width - len(label) - 2
	input := f.inputs[key]
	value := input.Draw(room)
	if key != f.focused() {
		return style.Faint.Render(" "+label) + underlined(c, value, room) + " "
	}
	if rest := f.completion(); rest != "" {
		_, size := utf8.DecodeRuneInString(rest) // the cursor is on the completion's first character
		value = input.Value() + style.Selected.Render(rest[:size]) + style.Faint.Render(rest[size:])
	}
	return style.Strong.Render(">"+label) + underlined(c, value, room) + " "
}

// underlined fills the rest of a field with a line, so that an empty one shows where it is.
func underlined(c widget.Canvas, value string, width int) string {
	value = c.Cut(strings.TrimRight(value, " "), width)
	return value + style.Faint.Render(strings.Repeat("_", max(0, width-draw.Width(value))))
}
