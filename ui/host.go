package ui

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/client"
	"hecate/ui/internal/mirror"
	"hecate/ui/internal/screen"
)

// The methods in this file implement screen.Host, which documents them.
var _ screen.Host = (*console)(nil)

func (c *console) Swarm() *mirror.Mirror { return c.mirror }

func (c *console) Now() time.Time { return c.now }

func (c *console) Open(s screen.Screen) { c.stack = append(c.stack, s) }

func (c *console) Dismiss(s screen.Screen) {
	i := slices.Index(c.stack, s)
	if i < 0 {
		return
	}
	c.stack = slices.Delete(c.stack, i, i+1)
	if closer, ok := s.(screen.Closer); ok {
		closer.Close()
	}
}

func (c *console) SetStatus(status screen.Status) {
	c.status = status
	c.statusAt = c.now
}

func (c *console) Go(task screen.Task) {
	c.start(func() tea.Msg {
		if apply := task(c.ctx, c.client); apply != nil {
			return callMsg(apply)
		}
		return nil
	})
}

func (c *console) Post(f func()) { c.send(callMsg(f)) }

func (c *console) Suspend(run func(context.Context, *client.Client) error, success string) {
	withTerminal := execFunc(func() error {
		c.terminal.Leave()
		err := run(c.ctx, c.client)
		return errors.Join(err, c.terminal.Enter())
	})
	c.start(tea.Exec(withTerminal, func(err error) tea.Msg {
		return callMsg(func() { screen.Report(c, err, success) })
	}))
}

// execFunc adapts a function to tea.ExecCommand, which bubbletea runs while it is not reading the terminal.
type execFunc func() error

func (f execFunc) Run() error        { return f() }
func (execFunc) SetStdin(io.Reader)  {}
func (execFunc) SetStdout(io.Writer) {}
func (execFunc) SetStderr(io.Writer) {}
