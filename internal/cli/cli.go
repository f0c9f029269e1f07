// Package cli is hecate's command line. Data goes to stdout; notices and progress go to stderr.
package cli

import (
	"context"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/protocol/wire"
)

// app holds the state that all commands share.
type app struct {
	args   []string
	config string // --config
	json   bool   // --json
	client *client.Client
}

// Run executes one command line. args does not include the program's name.
func Run(args []string) error {
	if len(args) > 0 && slices.Contains([]string{"run", "submit", "pipe"}, args[0]) {
		// These commands only wait and copy data, which is fastest when there is no other thread to wake.
		runtime.GOMAXPROCS(1)
		debug.SetGCPercent(400)
	}
	if slices.Equal(args, []string{"--version"}) {
		args = []string{"version"}
	}
	ctx, stop := signalContext()
	defer stop()
	a := &app{args: args}
	defer func() {
		if a.client != nil {
			a.client.Close()
		}
	}()
	root := a.root()
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

// Commands returns the whole command tree, from which the manual is generated.
func Commands() *cobra.Command { return new(app).root() }

// root builds the command tree. To start faster, it stops at the command that the first argument names.
func (a *app) root() *cobra.Command {
	root := a.consoleCommand()
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.PersistentFlags().StringVar(&a.config, "config", "",
		"the routing table `FILE` (default $HECATE_CONFIG, or ~/.config/hecate/routing.toml)")
	root.SetFlagErrorFunc(flagError)
	showSwitchesPlainly(root)
	cobra.EnableCommandSorting = false

	var requested string
	if len(a.args) > 0 {
		requested = a.args[0]
	}
	for _, group := range a.groups() {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, build := range group.builders {
			cmd := build()
			cmd.GroupID = group.title
			root.AddCommand(cmd)
			if cmd.Name() == requested {
				return root
			}
		}
	}
	if strings.HasPrefix(requested, cobra.ShellCompRequestCmd) {
		for _, cmd := range append(root.Commands(), root) {
			a.addCompletion(cmd)
		}
	}
	root.AddCommand(machineCommands{a}.hiddenCommands()...)
	return root
}

// action is the body of a command. args holds the positional arguments.
type action func(ctx context.Context, args []string) error

// unlimited is the maxArgs of a command that takes any number of arguments.
const unlimited = -1

// command returns a command that sets a.client and then calls do. The client connects only on first use.
func (a *app) command(use, short string, minArgs, maxArgs int, do action) *cobra.Command {
	return statelessCommand(use, short, minArgs, maxArgs, func(ctx context.Context, args []string) error {
		if err := a.openClient(); err != nil {
			return err
		}
		return do(ctx, args)
	})
}

// openClient sets a.client. It creates the state directory if that is missing.
func (a *app) openClient() (err error) {
	a.client, err = client.New(a.config)
	if err == nil {
		a.client.Notify = func(message string) { notice("%s", message) }
	}
	return err
}

// statelessCommand returns a command that works without a state directory.
func statelessCommand(use, short string, minArgs, maxArgs int, do action) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, DisableFlagsInUseLine: true,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < minArgs {
				return wire.Invalid.Errorf("too few arguments; usage: %s", cmd.UseLine())
			}
			if maxArgs != unlimited && len(args) > maxArgs {
				return wire.Invalid.Errorf("unexpected argument %q; usage: %s", args[maxArgs], cmd.UseLine())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return do(cmd.Context(), args) },
	}
}

// addHelp sets a command's long help to its summary, followed by lines.
func addHelp(cmd *cobra.Command, lines ...string) {
	cmd.Long = cmd.Short + ".\n" + strings.Join(lines, "\n")
}
