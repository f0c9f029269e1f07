// Package ui is the console. It is only a view: closing it changes nothing.
package ui

import (
	"context"
	"errors"
	"os"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/client"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/plot"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/hush"
)

func init() { hush.Restore() }

// View names one of the console's views.
type View string

// The views.
const (
	Swarm    View = "swarm"
	Jobs     View = "jobs"
	Triage   View = "triage"
	Capacity View = "capacity"
)

// Views lists the views, in the order of their keys.
func Views() []View { return []View{Swarm, Jobs, Triage, Capacity} }

// Options says how to open the console.
type Options struct {
	View View
	// ReadOnly disables every key that changes something.
	ReadOnly bool
	// Config names the routing table, unless it is empty.
	Config string
}

// Run shows the console on this process's terminal, until the user quits or ctx ends.
func Run(ctx context.Context, options Options) error {
	coordinator, err := client.New(options.Config)
	if err != nil {
		return err
	}
	coordinator.Onlooker = true
	ctx, cancel := context.WithCancel(ctx)
	defer coordinator.Close()
	defer cancel()
	chooseColours(os.Getenv)
	c := newConsole(ctx, coordinator, options, glyphsFor(os.Getenv))
	if err := (program{c}).run(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	return c.fatal
}

// glyphsFor uses more than ASCII only where the locale says that the terminal takes it.
func glyphsFor(getenv func(string) string) draw.Glyphs {
	if plot.UTF8(getenv) {
		return draw.Unicode
	}
	return draw.ASCII
}

// result is a message that brings the outcome of I/O back to the console's goroutine.
type result func() tea.Cmd

// ask makes a call in the background, and hands its answer to then.
func ask[In, Out any](c *console, method wire.Method[In, Out], request In, then func(Out, error) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		answer, err := client.Ask(c.ctx, c.client, method, request)
		if errors.Is(err, context.Canceled) {
			return nil
		}
		return result(func() tea.Cmd { return then(answer, err) })
	}
}

// act is ask for a call whose failure is simply shown.
func act[In, Out any](c *console, method wire.Method[In, Out], request In, then func(Out)) tea.Cmd {
	return ask(c, method, request, func(answer Out, err error) tea.Cmd {
		if err != nil {
			c.fail(err)
		} else {
			then(answer)
		}
		return nil
	})
}

// post runs f on the console's goroutine.
func (c *console) post(f func()) {
	c.send(result(func() tea.Cmd {
		f()
		return nil
	}))
}
