package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"hecate/internal/agent"
	"hecate/internal/client"
	"hecate/internal/coordinator"
	"hecate/internal/host/daemon"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/host/tablefile"
	"hecate/internal/protocol/wire"
)

func (a *app) agentCommand() *cobra.Command {
	var detach, install, uninstall, asService bool
	cmd := a.command("agent [--detach | --install | --uninstall]", "Run this machine's agent, and announce it on the LAN", 0, 0, func(ctx context.Context, _ []string) error {
		switch {
		case install && uninstall || detach && (install || uninstall):
			return wire.Invalid.Errorf("--detach, --install and --uninstall exclude each other")
		case install:
			return a.installService(ctx)
		case uninstall:
			return uninstallService(ctx)
		}
		return a.runAgent(ctx, detach, asService)
	})
	cmd.Long = cmd.Short + ".\nIt takes over from one that is running, with its jobs, unless that is newer."
	cmd.Flags().BoolVarP(&detach, "detach", "d", false, "run it in the background")
	cmd.Flags().BoolVar(&install, "install", false, "start it, and the coordinator if this machine has one, now and at every login or boot")
	cmd.Flags().BoolVar(&uninstall, "uninstall", false, "undo --install")
	cmd.Flags().BoolVar(&asService, "service", false, "")
	cmd.Flags().Lookup("service").Hidden = true
	return cmd
}

func (a *app) runAgent(ctx context.Context, detach, asService bool) error {
	announce, err := a.mayAnnounce()
	if err != nil && !asService { // a broken table must not keep a machine's jobs waiting
		return err
	}
	words := "is running, and announces " + statedir.Hostname() + " on the LAN"
	if !announce {
		words = "is running; discovery is off"
	}
	if asService {
		return a.serveAtLogin(ctx, announce)
	} else if !detach {
		return agent.Replace(ctx, a.client.Home, announce, func() { notice("the agent %s; Ctrl-C stops it, and jobs go on", words) })
	}
	session, err := agent.Connect(ctx, a.client.Home, announce, true)
	if err == nil {
		session.Close()
		notice("the agent (version %s, process %d) %s", session.Server.Version, session.Server.PID, words)
	}
	return err
}

// serveAtLogin is what the service runs.
func (a *app) serveAtLogin(ctx context.Context, announce bool) error {
	err := agent.Replace(ctx, a.client.Home, announce, func() {
		go func() {
			if !coordinator.HasState(a.client.Home) {
				return
			} else if _, err := a.client.Session(ctx); err != nil {
				notice("%v", err)
			}
		}()
	})
	if errors.Is(err, agent.ErrNewer) { // which would only be started again and again
		return nil
	}
	return err
}

// mayAnnounce reports whether both the environment and the table allow mDNS.
func (a *app) mayAnnounce() (bool, error) {
	allowed, err := client.Discovery()
	if err != nil || !allowed {
		return false, err
	}
	table, err := tablefile.Load(a.client.Table)
	return err == nil && table.Discovery, wire.Invalid.Wrap(err)
}

func (a *app) installService(ctx context.Context) error {
	self, err := daemon.LastingBinary(a.client.Home)
	if err != nil {
		return err
	}
	spec := daemon.Service{
		Argv: []string{self, "agent", "--service"}, Log: daemon.Daemon{Name: daemon.Agent, Home: a.client.Home}.LogPath(),
		Env: environ.Env(os.Environ()).Only("HECATE_DISCOVERY", "XDG_CONFIG_HOME", "PATH").With("HECATE_HOME=" + a.client.Home.Root),
	}
	if a.client.Table.Named {
		spec.Env = append(spec.Env, "HECATE_CONFIG="+a.client.Table.Path)
	}
	var cannotLinger error
	if runtime.GOOS == "linux" { // first, as it also starts the user's systemd
		cannotLinger = daemon.Linger(ctx)
	}
	path, err := daemon.InstallService(ctx, spec)
	switch {
	case path == "":
		return err
	case err != nil:
		return fmt.Errorf("wrote %s, but could not start it (%w); it starts at your next login, or `hecate agent --uninstall` removes it", path, err)
	case cannotLinger != nil:
		notice("wrote %s and started it, but its jobs will be killed at your last logout, as your user may not linger (%v); "+
			"have root run `loginctl enable-linger %d`, or run `hecate agent --uninstall`", path, cannotLinger, os.Getuid())
	case runtime.GOOS == "linux":
		notice("wrote %s and started it; your user now lingers, so it starts at boot and outlasts your logins", path)
	default:
		notice("wrote %s and started it", path)
	}
	return nil
}

func uninstallService(ctx context.Context) error {
	path, err := daemon.UninstallService(ctx)
	if err == nil && path == "" {
		notice("no service was installed")
	} else if err == nil {
		notice("removed %s; jobs go on", path)
	}
	return err
}
