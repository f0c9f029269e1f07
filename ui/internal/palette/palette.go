// Package palette is the command palette: a search over every action, node and job, which also shows the command line
// that does the same.
package palette

import (
	"cmp"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// Performer carries out what the user chooses.
type Performer interface {
	// Preview describes a choice without acting.
	Preview(Choice) Preview
	Perform(Choice)
}

// Preview says what a choice would do.
type Preview struct {
	// Subject names the job or node that it acts on, if any.
	Subject string
	// Command is the command line that does the same, or is empty.
	Command string
	// Disabled says why it cannot be done now, or is empty.
	Disabled string
}

// Palette lists the choices that match what is typed.
type Palette struct {
	host      screen.Host
	performer Performer
	actions   []keymap.Binding
	input     *widget.Input
	// choices changes only with the text, so that a row does not move away under the user's finger.
	choices []Choice
	cursor  widget.Cursor[int]
}

// Open opens a palette over actions, which are in the order to list them in while nothing is typed.
func Open(h screen.Host, actions []keymap.Binding, performer Performer) {
	p := &Palette{host: h, performer: performer, actions: actions, input: widget.NewInput("")}
	p.input.Placeholder = "an action, a node or a job, as in: drain gpu1"
	p.input.Focus()
	p.search()
	screen.ClearStatus(h)
	h.Open(p)
}

func (p *Palette) search() {
	possible := func(c Choice) bool { return p.performer.Preview(c).Disabled == "" }
	p.choices = search(p.input.Value(), p.actions, p.host.Swarm(), possible)
	rows := make([]int, len(p.choices))
	for i := range rows {
		rows[i] = i
	}
	p.cursor = widget.Cursor[int]{}
	p.cursor.Set(rows)
}

// Type implements screen.TextReceiver.
func (p *Palette) Type(key tea.KeyMsg) {
	before := p.input.Value()
	if p.input.Type(key); p.input.Value() != before {
		p.search()
	}
}

// Scroll implements screen.Scroller.
func (p *Palette) Scroll(rows int) { p.cursor.Move(rows) }

// Click implements screen.Clicker.
func (p *Palette) Click(_, y int) bool { return p.cursor.Click(y - 2) }

// Accept closes the palette and carries out the selected choice.
func (p *Palette) Accept() {
	if i, ok := p.cursor.Current(); ok {
		p.host.Dismiss(p)
		p.performer.Perform(p.choices[i])
	}
}

// Command returns the command line of the selected choice, or "".
func (p *Palette) Command() string {
	if i, ok := p.cursor.Current(); ok {
		return p.performer.Preview(p.choices[i]).Command
	}
	return ""
}

// Scope implements screen.Screen.
func (*Palette) Scope() keymap.Scope { return keymap.Palette }

var columns = []draw.Column{
	{Max: 26, Sparse: true}, // the subject
	{Right: true, Drop: 1},  // the key
	{Min: 24},               // the action
}

// Draw implements screen.Screen.
func (p *Palette) Draw(c widget.Canvas, width, height int) []string {
	const frame, maxRows = 3, 14
	visible := max(1, min(maxRows, height*2/3-frame))
	var rows [][]string
	last := style.Faint.Render("Nothing matches.")
	for _, i := range p.cursor.Window(visible) {
		choice := p.choices[i]
		preview := p.performer.Preview(choice)
		action := choice.Action.Help
		if preview.Disabled != "" {
			action = style.Faint.Render(action)
		} else if commandWidth := width - 100; commandWidth >= 24 {
			action = c.Fit(action, 62) + "  " + style.Faint.Render(c.Cut(text.Clean(preview.Command), commandWidth))
		}
		rows = append(rows, []string{text.Clean(preview.Subject), style.Strong.Render(choice.Action.Keys[0]), action})
		if i == p.cursor.Index() {
			last = footnote(preview)
		}
	}
	table, _ := c.List(columns, rows, width, p.cursor.Selection(true))
	lines := []string{c.Heading("Commands", "", width), " " + style.Strong.Render(":") + " " + p.input.Draw(width-3)}
	return append(append(lines, draw.Fill(table[1:], visible)...), " "+last)
}

func footnote(p Preview) string {
	if p.Disabled != "" {
		return style.Strong.Render(text.Clean("not now: " + p.Disabled))
	}
	return cmp.Or(draw.When(p.Command != "", "$ "+text.Clean(p.Command)), style.Faint.Render("only in the console"))
}
