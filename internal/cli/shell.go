package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

func (a runCommands) shellCommand() *cobra.Command {
	var flags jobFlags
	var cmd *cobra.Command
	cmd = a.command("shell [JOB FLAGS | ID] [-- CMD...]", "Open a shell as a job, or inside a running job", 0, unlimited,
		func(ctx context.Context, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return a.enter(ctx, &flags, args[0], args[1:])
			}
			if !isTerminal(os.Stdin) {
				return wire.Invalid.Errorf("a shell needs a terminal; `hecate run --stdin sh` reads commands from a pipe")
			}
			draft := flags.draft(args)
			draft.Shell, draft.MayBeScript = len(args) == 0, false
			return a.run(ctx, draft, true)
		})
	addHelp(cmd, "A new shell is routed like any job, and runs in tmux. Ctrl-] detaches, and `hecate attach` returns to it.",
		"With ID, the shell or CMD runs in that job's directory and environment, within its limits, and ends with it.",
		"Of the job flags, only --port applies then.")
	flags.addTo(cmd)
	cmd.Flags().SetInterspersed(true)
	return cmd
}

// enter runs a command, or a shell, beside a running job.
func (a runCommands) enter(ctx context.Context, flags *jobFlags, id string, argv []string) error {
	ref, err := job.ParseRef(id)
	if err != nil {
		return wire.Invalid.Errorf("%v; --node NAME chooses the node of a new shell, and a command goes after --", err)
	}
	other := slices.ContainsFunc(flags.settings, func(s route.Setting) bool { return s.Key != "port" })
	if other || flags.jobType != "" || len(flags.directives) > 0 {
		return wire.Invalid.Errorf("a shell inside job %s has what that job has; of the job flags, it takes only --port", ref)
	}
	options, _ := route.Options{}.With(flags.settings...) // the flags have been checked
	if err := client.CheckPorts(options.Ports); err != nil {
		return err
	}
	signal.Ignore(syscall.SIGPIPE) // so that the command is hung up on
	out := newLogWriter()
	defer out.close()
	code, err := a.client.Enter(ctx, ref, client.Visit{
		Argv: argv, Ports: options.Ports, Stdout: wire.Writer(out.stdout.write), Stderr: wire.Writer(out.stderr.write),
	})
	switch {
	case errors.Is(err, client.ErrLeft):
		return signalExit(syscall.SIGHUP)
	case errors.Is(err, syscall.EPIPE):
		return signalExit(syscall.SIGPIPE)
	case errors.Is(err, client.ErrJobEnded):
		notice("%v; `hecate show %s` says why", err, ref)
		return Exit(code)
	case err == nil && code != 0:
		return Exit(code)
	}
	return err
}
