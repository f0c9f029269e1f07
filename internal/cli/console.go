package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/ui"
)

// consoleCommand returns the root command, which opens the console.
func (a *app) consoleCommand() *cobra.Command {
	var view string
	var options ui.Options
	cmd := a.command("hecate [--view VIEW] [--read-only] [--no-mouse]", "A console for a swarm of unlike machines", 0, 0,
		func(ctx context.Context, _ []string) error { return a.console(ctx, view, options) })
	cmd.Long = "hecate runs jobs on the machines that you can SSH into, and says why each runs where it does.\n" +
		"With no command it opens the console; without a terminal it prints the nodes once."
	cmd.Args = refuseUnknownCommand
	views := strings.Join(text.Strings(ui.Views()), ", ")
	cmd.Flags().StringVar(&view, "view", string(ui.Swarm), "open on this `VIEW`: "+views)
	cmd.Flags().BoolVar(&options.ReadOnly, "read-only", false, "disable every key that changes something")
	cmd.Flags().BoolVar(&options.NoMouse, "no-mouse", false, "leave the mouse to the terminal, as does HECATE_MOUSE=off")
	return a.withJSON(cmd)
}

func (a *app) console(ctx context.Context, viewName string, options ui.Options) error {
	view, err := text.OneOf("view", viewName, ui.Views()...)
	if err != nil {
		return wire.Invalid.Wrap(err)
	}
	if a.json || !isTerminal(os.Stdin) || !isTerminal(os.Stdout) || os.Getenv("TERM") == "dumb" {
		return nodeCommands{a}.listNodes(ctx, nil)
	}
	options.Config, options.View = a.config, view
	options.NoMouse = options.NoMouse || strings.EqualFold(os.Getenv("HECATE_MOUSE"), "off")
	return ui.Run(ctx, options)
}

// refuseUnknownCommand validates the root command's arguments. It has any only if the first is not a command.
func refuseUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, cmd := range root.Commands() {
		if !cmd.Hidden {
			names = append(names, cmd.Name())
		}
	}
	if name, ok := text.Nearest(args[0], names); ok {
		return wire.Invalid.Errorf("unknown command %q; did you mean %q?", args[0], name)
	}
	return wire.Invalid.Errorf("unknown command %q; see `hecate --help`", args[0])
}
