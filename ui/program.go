package ui

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/client"
	"hecate/internal/host/concurrent"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/ui/internal/files"
)

// program connects the console to a real terminal and a real coordinator. It is the tea.Model.
type program struct{ *console }

func (p program) run(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGQUIT) // Go's default handler would leave the terminal in raw mode
	defer stop()
	if err := p.terminal.Enter(); err != nil {
		return err
	}
	defer p.terminal.Leave()
	loop := tea.NewProgram(p, tea.WithoutRenderer(), tea.WithoutSignalHandler())
	p.send = loop.Send
	defer context.AfterFunc(ctx, loop.Quit)()
	go p.watchCoordinator()
	go p.watchSize(ctx)
	_, err := loop.Run()
	return err
}

// Init implements tea.Model.
func (program) Init() tea.Cmd { return nextTick() }

// Update implements tea.Model.
func (p program) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	defer p.leaveOnPanic()
	if _, isTick := msg.(tickMsg); isTick && p.terminal.Gone() { // a hang-up that sent no signal
		return p, tea.Quit
	}
	return p, p.update(msg)
}

// View implements tea.Model. It paints the frame directly, because bubbletea's renderer is off.
func (p program) View() string {
	defer p.leaveOnPanic()
	p.width, p.height = p.terminal.Width, p.terminal.Height
	p.terminal.Paint(p.frame())
	return ""
}

// leaveOnPanic restores the terminal, so that the stack trace is readable.
func (p program) leaveOnPanic() {
	if cause := recover(); cause != nil {
		p.terminal.Leave()
		panic(cause)
	}
}

// watchSize redraws the screen when the terminal is resized or the process is resumed.
func (p program) watchSize(ctx context.Context) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH, syscall.SIGCONT)
	defer signal.Stop(resized)
	for {
		select {
		case <-ctx.Done():
			return
		case <-resized:
			p.Post(p.terminal.Reset)
		}
	}
}

// watchCoordinator keeps the mirror up to date. Reconnecting restarts a coordinator that was killed. One that was
// stopped on purpose is left stopped until something else starts it.
func (p program) watchCoordinator() {
	const retryDelay = 300 * time.Millisecond
	resultsHeld := make(chan struct{}, 1)
	if p.client.Queue.Remote() && !p.readOnly {
		go files.DeliverHeld(p.ctx, p.console, p.client, resultsHeld)
	}
	for first := true; p.ctx.Err() == nil; first = false {
		reason := "the coordinator was stopped; submitting a job, or any hecate command, starts it"
		if first || !p.client.Stopped() {
			err := client.Each(p.ctx, p.client, clientapi.Watch, wire.None{}, func(u clientapi.Update) error {
				p.Post(func() { p.mirror.Apply(u) })
				if u.Overview != nil || slices.ContainsFunc(u.Jobs, p.client.IsRecipient) { // the first update has an overview
					concurrent.Wake(resultsHeld)
				}
				return nil
			})
			if first && err != nil && wire.AsError(err).Kind == wire.Invalid { // retrying would not help
				p.Post(func() {
					p.fatal = err
					p.quit()
				})
				return
			}
			reason = disconnectReason(err, p.client.Queue)
		}
		p.Post(func() { p.mirror.Disconnect(reason, p.now) })
		time.Sleep(retryDelay)
	}
}

func disconnectReason(err error, queue client.Queue) string {
	switch {
	case err != nil && !errors.Is(err, wire.ErrBroken):
		return err.Error()
	case queue.Server != nil:
		return "the link to the queue on " + queue.Server.Name + " was lost; reconnecting"
	}
	return "the coordinator went away; reconnecting"
}
