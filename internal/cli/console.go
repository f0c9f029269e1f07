package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/ui"
)

func (a *app) consoleCommand() *cobra.Command {
	var options ui.Options
	var view string
	cmd := a.withJSON(a.command("hecate [--view VIEW] [--read-only]", "A console for a swarm of unlike machines", 0, 0,
		func(ctx context.Context, _ []string) (err error) {
			if options.View, err = text.OneOf("view", view, ui.Views()...); err != nil {
				return wire.Invalid.Wrap(err)
			}
			if a.json || !isTerminal(os.Stdin) || !isTerminal(os.Stdout) || os.Getenv("TERM") == "dumb" {
				return a.nodes(ctx, nil)
			}
			options.Config = a.config
			return ui.Run(ctx, options)
		}))
	cmd.Long = "hecate runs jobs on the machines that you can SSH into, and says why each runs where it does.\n" +
		"With no command it opens the console; without a terminal it prints the nodes once."
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		var names []string
		for _, sub := range cmd.Commands() {
			if !sub.Hidden {
				names = append(names, sub.Name())
			}
		}
		if name, ok := text.Nearest(args[0], names); ok {
			return wire.Invalid.Errorf("unknown command %q; did you mean %q?", args[0], name)
		}
		return wire.Invalid.Errorf("unknown command %q; see `hecate --help`", args[0])
	}
	cmd.Flags().StringVar(&view, "view", string(ui.Swarm), "open on this `VIEW`: "+strings.Join(text.Strings(ui.Views()), ", "))
	cmd.Flags().BoolVar(&options.ReadOnly, "read-only", false, "disable every key that changes something")
	return cmd
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
