package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"hecate/internal/client/relay"
	"hecate/internal/host/daemon"
	"hecate/internal/render/text"
)

func (a machineCommands) stopCommand() *cobra.Command {
	var queue bool
	cmd := a.command("stop [--queue]", "Stop this machine's daemons; jobs keep running", 0, 0,
		func(ctx context.Context, _ []string) error { return a.stop(ctx, queue) })
	addHelp(cmd, "The next command starts the daemons again. So does a run, wait or logs -f that is still in progress.")
	cmd.Flags().BoolVar(&queue, "queue", false, "also stop the daemons of the server whose queue is in use")
	return cmd
}

func (a machineCommands) stop(ctx context.Context, queue bool) error {
	home, server := a.client.Home, a.client.Queue.Server
	var stopped []string
	own := []daemon.Daemon{{Name: daemon.Coordinator, Home: home}, {Name: daemon.Agent, Home: home}}
	for _, d := range append(own, relay.All(home)...) {
		wasRunning, err := d.StopIfRunning(ctx)
		switch {
		case err != nil:
			return err
		case wasRunning && relay.IsRelay(d.Name):
			stopped = append(stopped, "the relay")
		case wasRunning:
			stopped = append(stopped, "the "+string(d.Name))
		}
	}
	defer a.client.SSH().LogoutAll(ctx)
	if len(stopped) == 0 {
		notice("nothing was running")
	} else {
		notice("stopped %s; running jobs go on", text.List(slices.Compact(stopped), 3))
	}
	switch {
	case server != nil && queue:
		return a.runOnServer(ctx, *server, "stop")
	case server != nil:
		notice("the queue on %s goes on; --queue stops that too", server.Name)
	}
	return nil
}

// runOnServer runs a hecate command on a server, and prints what it says.
func (a machineCommands) runOnServer(ctx context.Context, server relay.Server, args ...string) error {
	lines, err := a.client.SSH().Run(ctx, server.Target, args...)
	if err != nil {
		return fmt.Errorf("%s: %w", server.Name, err)
	}
	for _, line := range lines {
		notice("%s: %s", server.Name, line)
	}
	return nil
}
