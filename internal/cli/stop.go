package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"hecate/internal/host/daemon"
	"hecate/internal/render/text"
)

func (a *app) stopCommand() *cobra.Command {
	cmd := a.command("stop", "Stop this machine's daemons; jobs keep running", 0, 0, a.stop)
	addHelp(cmd, "The next command starts the daemons again. So does a run, wait or logs -f that is still in progress.")
	return cmd
}

func (a *app) stop(ctx context.Context, _ []string) error {
	var stopped []string
	for _, name := range []daemon.Name{daemon.Coordinator, daemon.Agent} {
		d := daemon.Daemon{Name: name, Home: a.client.Home}
		session, err := d.Dial(ctx)
		if errors.Is(err, daemon.ErrNotRunning) {
			continue
		}
		if err != nil {
			return err
		}
		if err := d.Stop(ctx, session); err != nil {
			return err
		}
		stopped = append(stopped, "the "+string(name))
	}
	a.client.SSH().LogoutAll(ctx)
	if len(stopped) == 0 {
		notice("nothing was running")
	} else {
		notice("stopped %s; running jobs go on", text.List(stopped, 2))
	}
	return nil
}
