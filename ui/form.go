package ui

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/route"
	"hecate/ui/internal/draw"
)

// form submits a job, and previews the decision as it is filled in.
type form struct {
	console *console
	fields  []field
	focus   int

	recent   []clientapi.Request
	recalled int       // how many commands back, or zero
	draft    [2]string // the command and type that recall has put aside

	preview    message
	previewed  previewKey
	previewing bool
	submitting bool
}

// previewKey is all that a preview depends on.
type previewKey struct {
	values            string
	nodesRev, jobsRev int
}

type field struct {
	// key is a job option, or one of the three names below.
	key   route.Key
	input textinput.Model
}

const (
	commandField route.Key = "command"
	typeField    route.Key = "type"
	flagsField   route.Key = "flags"
)

// formRows lays the fields out. Tab goes through them in this order.
var formRows = [][]route.Key{{commandField}, {typeField, "node", "executor"}, {"needs"}, {"cpus", "mem", "gpus", "time"}, {"array", "out"}, {flagsField}}

func (c *console) openForm() tea.Cmd {
	f := &form{console: c}
	for _, key := range slices.Concat(formRows...) {
		f.fields = append(f.fields, field{key, newInput("")})
	}
	f.fields[0].input.Focus()
	c.status = message{}
	c.open(f)
	return act(c, clientapi.Recent, wire.None{}, func(recent []clientapi.Request) { f.recent = recent })
}

func (*form) scope() scope { return inForm }

func (f *form) field(key route.Key) *textinput.Model {
	return &f.fields[slices.IndexFunc(f.fields, func(other field) bool { return other.key == key })].input
}

func (f *form) typed(key tea.KeyMsg) (cmd tea.Cmd) {
	input := &f.fields[f.focus].input
	if key.Type == tea.KeyRight && input.Position() == len([]rune(input.Value())) {
		f.complete()
	}
	*input, cmd = input.Update(key)
	return cmd
}

func (f *form) move(by int) tea.Cmd {
	f.complete()
	f.fields[f.focus].input.Blur()
	f.focus = (f.focus + by + len(f.fields)) % len(f.fields)
	f.fields[f.focus].input.Focus()
	return nil
}

// value returns what a field shows, which includes any completion.
func (f *form) value(key route.Key) string {
	if f.fields[f.focus].key == key {
		return f.field(key).Value() + f.completion()
	}
	return f.field(key).Value()
}

// submission returns the job as it is filled in.
func (f *form) submission() (client.Draft, error) {
	var settings []route.Setting
	for _, field := range f.fields {
		value := strings.TrimSpace(f.value(field.key))
		switch {
		case value == "" || field.key == commandField || field.key == typeField:
		case field.key == flagsField:
			more, err := parseFlags(value)
			if err != nil {
				return client.Draft{}, err
			}
			settings = append(settings, more...)
		case field.key == "needs":
			settings = append(settings, route.Setting{Key: field.key, Value: strings.Trim(value, ", ")})
		default:
			settings = append(settings, route.Setting{Key: field.key, Value: value})
		}
	}
	if slices.Contains(settings, route.Setting{Key: "each", Value: "-"}) {
		return client.Draft{}, errors.New("--each: the console has no input to read; name a file")
	}
	return client.Draft{Type: f.value(typeField), Flags: settings, Argv: []string{f.field(commandField).Value()}, MayBeScript: true}, nil
}

// decide prepares a job in the background, asks about it or submits it, and hands on what there is to say.
func (f *form) decide(draft client.Draft, submit bool, then func(clientapi.Job, message) tea.Cmd) tea.Cmd {
	c := f.console
	return func() tea.Msg {
		var receipt clientapi.Receipt
		prepared, err := c.client.Prepare(c.ctx, draft)
		if err == nil && submit {
			receipt, err = prepared.Submit(c.ctx)
		} else if err == nil {
			receipt, err = client.Ask(c.ctx, c.client, clientapi.Route, prepared.Submission)
		}
		said := outcome(receipt, err)
		if err == nil {
			said.text = text.Clean(strings.Join(append([]string{said.text}, prepared.Notices...), ". "))
		}
		return result(func() tea.Cmd { return then(receipt.Job, said) })
	}
}

// refresh previews the decision again when a field or the swarm has changed.
func (f *form) refresh() tea.Cmd {
	c := f.console
	key := previewKey{nodesRev: c.swarm.nodesRev, jobsRev: c.swarm.jobsRev}
	for _, field := range f.fields {
		key.values += field.input.Value() + "\n"
	}
	if f.previewing || f.submitting || key == f.previewed {
		return nil
	}
	f.previewed = key
	sub, err := f.submission()
	if err != nil {
		f.preview = message{text.Clean(err.Error()), bad}
		return nil
	}
	f.previewing = true
	return f.decide(sub, false, func(_ clientapi.Job, said message) tea.Cmd {
		f.previewing, f.preview = false, said
		return nil
	})
}

func outcome(receipt clientapi.Receipt, err error) message {
	if err != nil {
		return message{text.Clean(err.Error()), bad}
	}
	return message{text.Clean(receipt.Decision.Line()), decisionStyle(receipt.Decision.Action)}
}

func (f *form) submit() tea.Cmd {
	c := f.console
	sub, err := f.submission()
	if err == nil && strings.TrimSpace(sub.Argv[0]) == "" {
		err = errors.New("type a command first")
	}
	if err != nil {
		f.preview = outcome(clientapi.Receipt{}, err)
		return nil
	}
	f.submitting = true
	return f.decide(sub, true, func(submitted clientapi.Job, said message) tea.Cmd {
		if f.submitting, f.preview = false, said; submitted.State != "" {
			c.status = said
			c.dismiss(f)
			c.focusJob(submitted)
		} else {
			c.typedAhead = nil
		}
		return c.replay()
	})
}

func (c *console) focusJob(j clientapi.Job) {
	c.jobs.choose(j)
	if view, ok := c.views[Swarm].(*swarmView); ok {
		view.onJobs = true
	}
}

func (f *form) draw(width, height int) []string {
	c := f.console
	lines := []string{c.rule("Submit", "", width)}
	for _, row := range formRows {
		line := ""
		for i, key := range row {
			line += f.drawField(key, (width-draw.Width(line))/(len(row)-i), i == 0)
		}
		lines = append(lines, line)
	}
	lines = append(lines, " "+faint.Render(f.hint()))
	preview := paragraph(f.preview.style, cmp.Or(f.preview.text, "deciding"+c.Ellipsis), width)
	room := min(3, height-len(lines))
	return append(lines, draw.Fill(c.Clip(preview, width, room), room)...)
}

func (f *form) drawField(key route.Key, width int, first bool) string {
	input, label, style := f.field(key), string(key)+" ", faint
	if first {
		label = f.console.Fit(label, labelWidth)
	}
	mark := " "
	if input.Focused() {
		mark, style = ">", strong
	}
	room := width - len(label) - 2
	value := drawInput(input, room)
	if rest := f.completion(); input.Focused() && rest != "" {
		_, first := utf8.DecodeRuneInString(rest)
		value = input.Value() + selected.Render(rest[:first]) + faint.Render(rest[first:])
	}
	return style.Render(mark+label) + f.console.Fit(value, room) + " "
}
