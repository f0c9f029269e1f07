// Package ui is the terminal console. It is only a client of the coordinator: closing it does not affect any job.
package ui

import (
	"context"
	"os"

	"hecate/internal/client"
	"hecate/internal/render/plot"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/initenv"
	"hecate/ui/internal/style"
)

func init() { initenv.Restore() }

// View names one of the console's views.
type View string

// The views.
const (
	Swarm    View = "swarm"
	Jobs     View = "jobs"
	Triage   View = "triage"
	Capacity View = "capacity"
	GPUs     View = "gpus"
)

// Views lists the views in the order of their number keys.
func Views() []View { return []View{Swarm, Jobs, Triage, Capacity, GPUs} }

// Options says how to open the console.
type Options struct {
	// View is the view to show first. The default is Swarm.
	View View
	// ReadOnly disables every key that changes something.
	ReadOnly bool
	// Config is the path of the routing table. If it is empty, the default table is used.
	Config string
	// NoMouse leaves the mouse to the terminal.
	NoMouse bool
}

// Run shows the console on this process's terminal, until the user quits or ctx ends.
func Run(ctx context.Context, options Options) error {
	coordinator, err := client.New(options.Config)
	if err != nil {
		return err
	}
	coordinator.NoRestart = true
	ctx, cancel := context.WithCancel(ctx)
	defer coordinator.Close()
	defer cancel()
	style.Configure(os.Getenv)
	c := newConsole(ctx, coordinator, options, chooseGlyphs(os.Getenv))
	if err := (program{c}).run(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	return c.fatal
}

// chooseGlyphs returns ASCII glyphs unless the locale says that the terminal supports UTF-8.
func chooseGlyphs(getenv func(string) string) draw.Glyphs {
	if plot.UTF8(getenv) {
		return draw.Unicode
	}
	return draw.ASCII
}
