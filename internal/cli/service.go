package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"hecate/internal/agent"
	"hecate/internal/coordinator"
	"hecate/internal/host/daemon"
	"hecate/internal/host/environ"
	"hecate/internal/render/text"
)

// runAsService is what the installed service runs: the agent, and the coordinator if this machine has one.
func (a machineCommands) runAsService(ctx context.Context) error {
	announce, _ := a.mayAnnounce() // a broken table must not keep the machine from running jobs
	err := agent.Replace(ctx, a.client.Home, announce, func() { go a.resumeCoordinator(ctx) })
	if errors.Is(err, agent.ErrNewer) { // after a failure, the service manager would restart this agent endlessly
		return nil
	}
	return err
}

// resumeCoordinator starts the coordinator, if one has run on this machine before.
func (a machineCommands) resumeCoordinator(ctx context.Context) {
	if !coordinator.HasState(a.client.Home) {
		return
	}
	if _, err := a.client.Local().Session(ctx); err != nil {
		notice("%v", err)
	}
}

func (a machineCommands) installService(ctx context.Context) error {
	service, err := a.agentService()
	if err != nil {
		return err
	}
	var lingerErr error
	if runtime.GOOS == "linux" { // this comes first, since it also starts the user's systemd
		lingerErr = daemon.Linger(ctx)
	}
	path, err := daemon.InstallService(ctx, service)
	switch {
	case path == "":
		return err
	case err != nil:
		return fmt.Errorf("wrote %s, but could not start it (%w); "+
			"it starts at your next login, or `hecate agent --uninstall` removes it", path, err)
	case lingerErr != nil:
		notice("wrote %s and started it, but its jobs will be killed at your last logout, "+
			"as your user may not linger (%v); have root run `loginctl enable-linger %d`, or run `hecate agent --uninstall`",
			path, lingerErr, os.Getuid())
	case runtime.GOOS == "linux":
		notice("wrote %s and started it; your user now lingers, so it starts at boot and outlasts your logins", path)
	default:
		notice("wrote %s and started it", path)
	}
	return nil
}

// agentService describes a service that runs the agent with this process's state directory and table.
func (a machineCommands) agentService() (daemon.Service, error) {
	home := a.client.Home
	binary, err := daemon.LastingBinary(home)
	if err != nil {
		return daemon.Service{}, err
	}
	env := environ.Env(os.Environ()).Only("HECATE_DISCOVERY", "HECATE_LEDGER", "XDG_CONFIG_HOME", "PATH").
		With("HECATE_HOME=" + home.Root)
	if a.client.Table.Named {
		env = append(env, "HECATE_CONFIG="+a.client.Table.Path)
	}
	return daemon.Service{
		Argv: []string{binary, "agent", "--service"},
		Log:  daemon.Daemon{Name: daemon.Agent, Home: home}.LogPath(),
		Env:  env,
	}, nil
}

func uninstallService(ctx context.Context) error {
	removed, err := daemon.UninstallService(ctx)
	if err != nil {
		return err
	}
	if len(removed) == 0 {
		notice("no service was installed")
	} else {
		notice("removed %s; jobs go on", text.List(removed, 2))
	}
	return nil
}
