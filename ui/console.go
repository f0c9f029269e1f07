package ui

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"

	"hecate/internal/client"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/tty"
)

// screen is a view, or something opened on top of one.
type screen interface {
	// scope says which keys of the table apply.
	scope() scope
	// draw returns at most height lines. One that returns fewer is a sheet, and
	// what lies under it shows above.
	draw(width, height int) []string
}

// A screen may also be any of these.
type (
	// typist takes the keys that the table does not.
	typist interface{ typed(tea.KeyMsg) tea.Cmd }
	// refresher is told when the swarm has changed, and once a second.
	refresher interface{ refresh() tea.Cmd }
	// scroller moves by rows.
	scroller interface{ scroll(rows int) }
	// closer has something to stop when it is closed.
	closer interface{ close() }
)

// console is the root model.
type console struct {
	draw.Glyphs
	ctx      context.Context
	client   *client.Client
	send     func(tea.Msg)
	terminal tty.Terminal
	readOnly bool
	fatal    error

	width, height int
	now           time.Time
	swarm         mirror

	view     View
	views    map[View]screen
	stack    []screen
	nodes    *nodeList
	jobs     *jobList
	triage   *triageView
	capacity *capacityView
	status   message
	said     string // the last that say showed, at saidAt
	saidAt   time.Time

	typedAhead []tea.KeyMsg
	lastInTurn chan struct{}
}

// message stays above the keys until another replaces it or, if it was merely said, for a while.
type message struct {
	text  string
	style lipgloss.Style
}

// saidFor is long enough to read three lines twice.
const saidFor = 20 * time.Second

func newConsole(ctx context.Context, coordinator *client.Client, options Options, glyphs draw.Glyphs) *console {
	c := &console{Glyphs: glyphs, ctx: ctx, client: coordinator, readOnly: options.ReadOnly, now: time.Now(), view: options.View, swarm: newMirror()}
	c.nodes, c.jobs, c.triage = &nodeList{console: c}, &jobList{console: c}, &triageView{console: c}
	c.capacity = &capacityView{console: c}
	c.views = map[View]screen{Capacity: c.capacity, Swarm: &swarmView{console: c}, Jobs: &jobsView{c}, Triage: c.triage}
	if c.views[c.view] == nil {
		c.view = Swarm
	}
	return c
}

type tick time.Time

func nextTick() tea.Cmd { return tea.Every(time.Second, func(t time.Time) tea.Msg { return tick(t) }) }

// Init implements tea.Model.
func (c *console) Init() tea.Cmd { return nextTick() }

func (c *console) update(msg tea.Msg) tea.Cmd {
	c.now = time.Now()
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.KeyMsg:
		cmd = c.pressAll(msg)
	case tick:
		if cmd = nextTick(); c.status.text == c.said && c.now.Sub(c.saidAt) > saidFor {
			c.status = message{}
		}
	case result:
		cmd = msg()
	}
	cmds := []tea.Cmd{cmd}
	for _, s := range c.screens() {
		if r, ok := s.(refresher); ok && c.swarm.connected {
			cmds = append(cmds, r.refresh())
		}
	}
	return tea.Batch(cmds...)
}

// screens lists the view and what is open on it, bottom first.
func (c *console) screens() []screen { return append([]screen{c.views[c.view]}, c.stack...) }

func (c *console) top() screen { return c.screens()[len(c.stack)] }

func (c *console) open(s screen) { c.stack = append(c.stack, s) }

// dismiss closes a screen, if it is still open.
func (c *console) dismiss(s screen) {
	if i := slices.Index(c.stack, s); i >= 0 {
		c.stack = slices.Delete(c.stack, i, i+1)
		if open, ok := s.(closer); ok {
			open.close()
		}
	}
}

func (c *console) show(view View) {
	for len(c.stack) > 0 {
		c.dismiss(c.top())
	}
	c.view = view
}

func (c *console) say(style lipgloss.Style, words string) {
	c.status = message{text.Clean(words), style}
	c.said, c.saidAt = c.status.text, c.now
}

func (c *console) fail(err error) { c.say(bad, err.Error()) }

// frame returns the whole screen.
func (c *console) frame() string {
	const leastWidth, leastHeight = 30, 8
	width, height := cmp.Or(c.width, 80), cmp.Or(c.height, 24)
	if width < leastWidth || height < leastHeight {
		return c.Cut("hecate needs a larger window", width)
	}
	top := append([]string{c.header(width)}, c.banner(width)...)
	var bottom []string
	if c.status.text != "" {
		bottom = c.Clip(paragraph(c.status.style, c.status.text, width), width, min(3, height/6))
	}
	bottom = append(bottom, c.footer(width))
	lines := slices.Concat(top, c.body(c.screens(), width, height-len(top)-len(bottom)), bottom)
	for i, line := range lines {
		lines[i] = c.Cut(text.CleanButColours(line), width) // whatever a screen has let through
	}
	return strings.Join(lines, "\n")
}

// body draws the top screen, and above it as much of the others as there is room for.
func (c *console) body(screens []screen, width, height int) []string {
	if len(screens) == 0 || height <= 0 {
		return draw.Fill(nil, height)
	}
	lines := screens[len(screens)-1].draw(width, height)
	lines = lines[:min(len(lines), height)]
	return append(c.body(screens[:len(screens)-1], width, height-len(lines)), lines...)
}
