package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"hecate/exec"
	"hecate/internal/agent"
	"hecate/internal/client"
	"hecate/internal/coordinator"
	"hecate/internal/host/daemon"
	"hecate/internal/host/environ"
	"hecate/profile"
)

// plumbing returns the commands by which hecate's processes start each other.
// Different versions run them on each other, so they only ever gain flags.
func (a *app) plumbing() []*cobra.Command {
	var shipped string
	serve := a.command("serve coordinator|agent", "Be a daemon", 1, 1, func(ctx context.Context, args []string) error {
		err := a.serve(ctx, daemon.Name(args[0]), shipped)
		if errors.Is(err, daemon.ErrTaken) { // whoever started this one will find the other
			return nil
		}
		return err
	})
	serve.Flags().StringVar(&shipped, "shipped", "", "the directory that the program was installed in")
	commands := []*cobra.Command{
		serve,
		a.command("pipe", "Join stdin and stdout to the agent", 0, 0, func(ctx context.Context, _ []string) error {
			return agent.Pipe(ctx, a.client.Home, os.Stdin, os.Stdout)
		}),
		a.command("purge", "Delete all that hecate has put on this machine", 0, 0, func(ctx context.Context, _ []string) error {
			return agent.Purge(ctx, a.client.Home)
		}),
		bare("keeper SOCKET [terminal]", 1, func(_ context.Context, args []string) error { return exec.Keep(args) }),
		bare("keep-batch PIECE", 1, func(_ context.Context, args []string) error {
			code, err := exec.KeepBatch(args[0])
			if err == nil && code != 0 {
				return Exit(code)
			}
			return err
		}),
		bare("settle SHA256", 1, func(_ context.Context, args []string) error { return daemon.Settle(args[0]) }),
		bare("srun", 0, srun),
		bare("environ", 0, func(context.Context, []string) error { return environ.Print(os.Stdout) }),
		bare("measure", 0, func(ctx context.Context, _ []string) error { return agent.Measure(ctx, os.Stdin, os.Stdout) }),
		bare("nvml", 0, func(context.Context, []string) error { return profile.ServeNVML() }),
	}
	for _, cmd := range commands {
		cmd.Hidden = true
	}
	return commands
}

// bare returns a command that has no state directory.
func bare(use string, least int, do action) *cobra.Command {
	return &cobra.Command{
		Use: use, Args: cobra.MinimumNArgs(least), DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error { return do(cmd.Context(), args) },
	}
}

func (a *app) serve(ctx context.Context, name daemon.Name, shipped string) error {
	if name == daemon.Agent {
		return agent.Run(ctx, a.client.Home)
	}
	discovery, err := client.Discovery()
	if err != nil {
		return err
	}
	return coordinator.Run(ctx, coordinator.Config{
		Home: a.client.Home, Table: a.client.Table.Path, Discovery: discovery, AuthSock: os.Getenv("SSH_AUTH_SOCK"), Shipped: shipped,
	})
}
