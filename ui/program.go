package ui

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	tea "github.com/charmbracelet/bubbletea"
)

// program is the console on a real terminal.
type program struct{ *console }

func (p program) run(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGQUIT) // which would otherwise leave the terminal raw
	defer stop()
	if err := p.terminal.Enter(); err != nil {
		return err
	}
	defer p.terminal.Leave()
	loop := tea.NewProgram(p, tea.WithoutRenderer(), tea.WithoutSignalHandler())
	p.send = loop.Send
	defer context.AfterFunc(ctx, loop.Quit)()
	go p.watch()
	go p.followSize(ctx)
	_, err := loop.Run()
	return err
}

func (p program) followSize(ctx context.Context) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH, syscall.SIGCONT)
	defer signal.Stop(resized)
	for {
		select {
		case <-ctx.Done():
			return
		case <-resized:
			p.post(p.terminal.Resized)
		}
	}
}

// Update implements tea.Model.
func (p program) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	defer p.leaveOnPanic()
	if _, second := msg.(tick); second && p.terminal.Gone() { // a hang-up that sent no signal
		return p, tea.Quit
	}
	return p, p.update(msg)
}

// View implements tea.Model. It paints the frame itself.
func (p program) View() string {
	defer p.leaveOnPanic()
	p.width, p.height = p.terminal.Width, p.terminal.Height
	p.terminal.Paint(p.frame())
	return ""
}

// leaveOnPanic lets the trace be read.
func (p program) leaveOnPanic() {
	if cause := recover(); cause != nil {
		p.terminal.Leave()
		panic(cause)
	}
}
