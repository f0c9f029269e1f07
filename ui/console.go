package ui

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/client"
	"hecate/ui/internal/capacityview"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/gpus"
	"hecate/ui/internal/jobs"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/logview"
	"hecate/ui/internal/mirror"
	"hecate/ui/internal/nodes"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/submit"
	"hecate/ui/internal/swarm"
	"hecate/ui/internal/triage"
	"hecate/ui/internal/tty"
)

// statusLifetime is how long a message stays unless it is sticky: long enough to read three lines twice.
const statusLifetime = 20 * time.Second

// console is the root model. It owns the screens, dispatches keys to them and draws the frame around them. Screens see
// it only as a screen.Host.
type console struct {
	ctx      context.Context
	client   *client.Client
	fetchLog logview.Fetcher
	readOnly bool
	mirror   *mirror.Mirror

	// The event loop.
	send     func(tea.Msg) // delivers a message from any goroutine
	commands []tea.Cmd     // to start when the current event has been handled
	now      time.Time     // the time of the current event
	fatal    error         // why the console had to quit

	terminal      tty.Terminal
	glyphs        draw.Glyphs
	width, height int
	status        screen.Status
	statusAt      time.Time
	hits          hitMap

	keys      keymap.Table
	typeahead []tea.KeyMsg // keys that were pressed while a job was being submitted
	form      *submit.Form // the form that was opened last

	view  View // the current view
	views map[View]screen.Screen
	stack []screen.Screen // the pages and dialogs on top of the view, bottom first

	// The parts that the key table acts on directly.
	nodes    *nodes.List
	jobs     *jobs.List
	jobsView *jobs.View
	swarm    *swarm.View
	triage   *triage.View
	capacity *capacityview.View
	gpus     *gpus.View
}

func newConsole(ctx context.Context, coordinator *client.Client, options Options, glyphs draw.Glyphs) *console {
	c := &console{
		ctx:      ctx,
		client:   coordinator,
		fetchLog: coordinator.Log,
		readOnly: options.ReadOnly,
		mirror:   mirror.New(),
		now:      coordinator.Now(),
		glyphs:   glyphs,
		view:     options.View,
	}
	if server := coordinator.Queue.Server; server != nil {
		c.mirror.Server = server.Name
	}
	c.nodes = nodes.NewList(c)
	c.jobs = jobs.NewList(c, options.ReadOnly)
	c.swarm = swarm.New(c, c.nodes, c.jobs)
	c.triage = triage.New(c)
	c.capacity = capacityview.New(c)
	c.jobsView = jobs.NewView(c.jobs)
	c.gpus = gpus.New(c)
	c.views = map[View]screen.Screen{
		Swarm:    c.swarm,
		Jobs:     c.jobsView,
		Triage:   c.triage,
		Capacity: c.capacity,
		GPUs:     c.gpus,
	}
	if c.views[c.view] == nil {
		c.view = Swarm
	}
	c.terminal.SetMouse(!options.NoMouse)
	c.keys = newControls(c).keyTable()
	return c
}

// The console's own messages.
type (
	// tickMsg arrives once a second.
	tickMsg struct{}
	// callMsg is a function to run on the console's goroutine.
	callMsg func()
)

func nextTick() tea.Cmd { return tea.Every(time.Second, func(time.Time) tea.Msg { return tickMsg{} }) }

// update handles one event, lets the open screens refresh, and returns the commands that were started meanwhile.
func (c *console) update(msg tea.Msg) tea.Cmd {
	c.now = c.client.Now()
	switch msg := msg.(type) {
	case tea.KeyMsg:
		c.handleInput(msg)
	case tea.MouseMsg:
		c.handleMouse(msg)
	case tickMsg:
		c.start(nextTick())
		if !c.status.Sticky && c.now.Sub(c.statusAt) > statusLifetime {
			screen.ClearStatus(c)
		}
	case callMsg:
		msg()
	}
	for _, s := range c.screens() {
		if r, ok := s.(screen.Refresher); ok && c.mirror.Connected {
			r.Refresh()
		}
	}
	commands := c.commands
	c.commands = nil
	return tea.Batch(commands...)
}

// start queues a command for update to return.
func (c *console) start(cmd tea.Cmd) { c.commands = append(c.commands, cmd) }

func (c *console) quit() { c.start(tea.Quit) }

// screens returns the view and the screens on top of it, bottom first.
func (c *console) screens() []screen.Screen {
	return append([]screen.Screen{c.views[c.view]}, c.stack...)
}

func (c *console) top() screen.Screen { return c.screens()[len(c.stack)] }

// back closes the top screen, unless it is the view itself.
func (c *console) back() { c.Dismiss(c.top()) }

// switchView closes all pages and dialogs, and shows a view.
func (c *console) switchView(view View) {
	for len(c.stack) > 0 {
		c.back()
	}
	c.view = view
}
