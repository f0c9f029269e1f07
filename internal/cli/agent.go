package cli

import (
	"context"

	"github.com/spf13/cobra"

	"hecate/internal/agent"
	"hecate/internal/client"
	"hecate/internal/host/statedir"
	"hecate/internal/host/tablefile"
	"hecate/internal/protocol/wire"
)

func (a machineCommands) agentCommand() *cobra.Command {
	var detach, install, uninstall, asService bool
	cmd := a.command("agent [--detach | --install | --uninstall]", "Run this machine's agent, and announce it on the LAN",
		0, 0, func(ctx context.Context, _ []string) error {
			switch {
			case install && uninstall || detach && (install || uninstall):
				return wire.Invalid.Errorf("--detach, --install and --uninstall exclude each other")
			case install:
				return a.installService(ctx)
			case uninstall:
				return uninstallService(ctx)
			case asService:
				return a.runAsService(ctx)
			}
			return a.runAgent(ctx, detach)
		})
	addHelp(cmd, "It replaces a running agent and adopts its jobs, unless the running one is a newer version.")
	cmd.Flags().BoolVarP(&detach, "detach", "d", false, "run it in the background")
	cmd.Flags().BoolVar(&install, "install", false,
		"start it, and the coordinator if this machine has one, now and at every login or boot")
	cmd.Flags().BoolVar(&uninstall, "uninstall", false, "undo --install")
	cmd.Flags().BoolVar(&asService, "service", false, "")
	cmd.Flags().Lookup("service").Hidden = true
	return cmd
}

func (a machineCommands) runAgent(ctx context.Context, detach bool) error {
	announce, err := a.mayAnnounce()
	if err != nil {
		return err
	}
	state := "is running; discovery is off"
	if announce {
		state = "is running, and announces " + statedir.Hostname() + " on the LAN"
	}
	if !detach {
		started := func() { notice("the agent %s; Ctrl-C stops it, and jobs go on", state) }
		return agent.Replace(ctx, a.client.Home, announce, started)
	}
	session, err := agent.Connect(ctx, a.client.Home, announce, true)
	if err != nil {
		return err
	}
	session.Close()
	notice("the agent (version %s, process %d) %s", session.Server.Version, session.Server.PID, state)
	return nil
}

// mayAnnounce reports whether both the environment and the table allow mDNS.
func (a machineCommands) mayAnnounce() (bool, error) {
	allowed, err := client.Discovery()
	if err != nil || !allowed {
		return false, err
	}
	table, err := tablefile.Load(a.client.Table)
	if err != nil {
		return false, wire.Invalid.Wrap(err)
	}
	return table.Discovery, nil
}
