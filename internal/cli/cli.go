// Package cli is hecate's command line. Data goes to stdout; notices and progress go to stderr.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hecate/internal/client"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Exit is an error that needs no more words, only this exit status.
type Exit int

func (e Exit) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// The statuses that say what became of a job, when it has none of its own.
const (
	ExitRejected Exit = 69
	// ExitUndelivered is for a job that succeeded, but whose results could not be delivered.
	ExitUndelivered Exit = 74
	ExitTryLater    Exit = 75
	ExitTimeout     Exit = 124
	ExitLost        Exit = 125
	ExitCancelled   Exit = 130
)

// app is what commands share.
type app struct {
	args   []string
	config string
	json   bool
	client *client.Client
}

// Run carries out one command line.
func Run(args []string) error {
	if len(args) > 0 && slices.Contains([]string{"run", "submit", "pipe"}, args[0]) {
		runtime.GOMAXPROCS(1) // they only wait and pass on, which is quickest with no thread to wake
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

// Commands returns them all, for the manual.
func Commands() *cobra.Command { return new(app).root() }

func (a *app) root() *cobra.Command {
	root := a.consoleCommand()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().StringVar(&a.config, "config", "", "the routing table `FILE` (default $HECATE_CONFIG, or ~/.config/hecate/routing.toml)")
	root.SetFlagErrorFunc(flagError)
	cobra.EnableCommandSorting = false
	type makers = []func() *cobra.Command
	for _, group := range []struct {
		title    string
		commands makers
	}{
		{"Jobs:", makers{
			a.runCommand, a.submitCommand, a.routeCommand, a.jobsCommand, a.showCommand, a.whyCommand,
			a.logsCommand, a.attachCommand, a.getCommand, a.waitCommand, a.cancelCommand, a.retryCommand,
		}},
		{"Nodes:", makers{
			a.nodesCommand, a.addCommand, a.removeCommand, a.loginCommand, a.drainCommand, a.resumeCommand,
			a.duCommand, a.cleanCommand, a.profileCommand, a.tiersCommand,
		}},
		{"On call:", makers{a.triageCommand, a.silenceCommand, a.execCommand}},
		{"Capacity:", makers{a.capacityCommand, a.loadtestCommand, a.metricsCommand}},
		{"This machine:", makers{a.agentCommand, a.initCommand, a.checkCommand, a.doctorCommand, a.stopCommand, a.versionCommand}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, build := range group.commands {
			command := build()
			command.GroupID = group.title
			if root.AddCommand(command); len(a.args) > 0 && a.args[0] == command.Name() {
				return root // the rest would only cost time
			}
		}
	}
	if len(a.args) > 0 && strings.HasPrefix(a.args[0], cobra.ShellCompRequestCmd) {
		for _, command := range append(root.Commands(), root) {
			a.addCompletion(command)
		}
	}
	root.AddCommand(a.plumbing()...)
	return root
}

// action is a command's work, given a client that has yet to connect.
type action func(ctx context.Context, args []string) error

// command returns a command that takes between least and most arguments; a most of -1 is no limit.
func (a *app) command(use, short string, least, most int, do action) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, DisableFlagsInUseLine: true,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < least {
				return wire.Invalid.Errorf("too few arguments; usage: %s", cmd.UseLine())
			} else if most >= 0 && len(args) > most {
				return wire.Invalid.Errorf("unexpected argument %q; usage: %s", args[most], cmd.UseLine())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if a.client, err = client.New(a.config); err != nil {
				return err
			}
			return do(cmd.Context(), args)
		},
	}
}

// withJSON gives a command the --json flag.
func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

// parsedFlag adds a flag whose value parse reads.
func parsedFlag[T any](cmd *cobra.Command, into *T, name, help string, parse func(string) (T, error)) {
	cmd.Flags().Func(name, help, func(value string) (err error) {
		if *into, err = parse(value); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		return nil
	})
}

func durationFlag(cmd *cobra.Command, into *time.Duration, name, help string) {
	parsedFlag(cmd, into, name, help, units.ParseDuration)
}

func flagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		if name, ok := text.Nearest(cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), names); ok {
			return wire.Invalid.Errorf("%v; did you mean --%s?", err, name)
		}
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && strings.HasPrefix(invalid.Unwrap().Error(), "--") {
		return wire.Invalid.Wrap(invalid.Unwrap())
	}
	return wire.Invalid.Errorf("%v; see `%s --help`", err, cmd.CommandPath())
}

// notice tells the user something, on stderr.
func notice(format string, args ...any) {
	line := []byte("hecate: " + text.Clean(fmt.Sprintf(format, args...)) + "\n")
	_ = status.around(func() error {
		_, err := os.Stderr.Write(line)
		return err
	}, line)
}

// warnOfTrouble mentions what is wrong with the coordinator, after a command that it did not stop.
func (a *app) warnOfTrouble() {
	overview := a.client.Overview()
	if overview.TableError != "" {
		notice("warning: %s (the last good table is in force)", overview.TableError)
	}
	if overview.StoreError != "" {
		notice("warning: %s", overview.StoreError)
	}
}
