package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"hecate/exec"
	"hecate/internal/agent"
	"hecate/internal/cli/slurmcli"
	"hecate/internal/client"
	"hecate/internal/client/relay"
	"hecate/internal/coordinator"
	"hecate/internal/gang"
	"hecate/internal/host/daemon"
	"hecate/internal/host/environ"
	"hecate/internal/protocol/clientapi"
	"hecate/profile"
)

// hiddenCommands returns the commands by which hecate's processes start each other. One version may run them on
// another, so they may gain flags, but must not change otherwise.
func (a machineCommands) hiddenCommands() []*cobra.Command {
	commands := []*cobra.Command{
		a.serveCommand(),
		a.pipeCommand(),
		rawCommand("here [COMMAND...]", 0, runHere),
		a.command("keep-queue", "Make the queue outlast a logout and a reboot", 0, 0, queueCommands(a).keepQueue),
		a.command("node-shell NODE", "Open a shell on a node", 1, 1, func(ctx context.Context, args []string) error {
			return a.client.Shell(ctx, clientapi.Node{Name: args[0]})
		}),
		a.command("purge", "Delete all that hecate has put on this machine", 0, 0,
			func(ctx context.Context, _ []string) error { return agent.Purge(ctx, a.client.Home) }),
		rawCommand("keeper SOCKET [terminal]", 1, func(_ context.Context, args []string) error { return exec.Keep(args) }),
		rawCommand("keep-batch PIECE", 1, keepBatch),
		rawCommand("settle SHA256", 1, func(_ context.Context, args []string) error { return daemon.Settle(args[0]) }),
		rawCommand("srun", 0, func(_ context.Context, args []string) error { // jobs that version 1.0 has started call this
			return Exit(slurmcli.Run("srun", args))
		}),
		rawCommand("stand-by", 0, func(ctx context.Context, _ []string) error { return gang.Serve(ctx) }),
		rawCommand("environ", 0, func(context.Context, []string) error { return environ.Print(os.Stdout) }),
		rawCommand("measure", 0, func(ctx context.Context, _ []string) error {
			return agent.Measure(ctx, os.Stdin, os.Stdout)
		}),
		rawCommand("nvml", 0, func(context.Context, []string) error { return profile.ServeNVML() }),
	}
	for _, cmd := range commands {
		cmd.Hidden = true
	}
	return commands
}

// rawCommand returns a command that parses no flags and needs no state directory.
func rawCommand(use string, minArgs int, do action) *cobra.Command {
	return &cobra.Command{
		Use: use, Args: cobra.MinimumNArgs(minArgs), DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error { return do(cmd.Context(), args) },
	}
}

func keepBatch(_ context.Context, args []string) error {
	code, err := exec.KeepBatch(args[0])
	if err == nil && code != 0 {
		return Exit(code)
	}
	return err
}

func (a machineCommands) pipeCommand() *cobra.Command {
	var queue bool
	cmd := a.command("pipe", "Connect stdin and stdout to the agent", 0, 0, func(ctx context.Context, _ []string) error {
		if queue {
			return queueCommands(a).pipeToQueue(ctx)
		}
		return agent.Pipe(ctx, a.client.Home, os.Stdin, os.Stdout)
	})
	cmd.Flags().BoolVar(&queue, "queue", false, "connect them to the coordinator")
	return cmd
}

func (a machineCommands) serveCommand() *cobra.Command {
	var shipped string
	cmd := a.command("serve DAEMON", "Run as a daemon", 1, 1, func(ctx context.Context, args []string) error {
		err := a.serve(ctx, daemon.Name(args[0]), shipped)
		if errors.Is(err, daemon.ErrTaken) { // the client that started this process will connect to the other daemon
			return nil
		}
		return err
	})
	cmd.Flags().StringVar(&shipped, "shipped", "", "the directory that the program was installed in")
	return cmd
}

func (a machineCommands) serve(ctx context.Context, name daemon.Name, shipped string) error {
	if name == daemon.Agent {
		return agent.Run(ctx, a.client.Home)
	}
	if relay.IsRelay(name) {
		return relay.Run(ctx, daemon.Daemon{Name: name, Home: a.client.Home})
	}
	discovery, err := client.Discovery()
	if err != nil {
		return err
	}
	return coordinator.Run(ctx, coordinator.Config{
		Home: a.client.Home, Table: a.client.Table.Path, Discovery: discovery,
		AuthSock: os.Getenv("SSH_AUTH_SOCK"), Shipped: shipped,
	})
}
