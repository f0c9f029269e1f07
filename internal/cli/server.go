package cli

import (
	"context"
	"errors"
	"os"
	"runtime"
	"syscall"
	"time"

	"hecate/internal/client"
	"hecate/internal/coordinator"
	"hecate/internal/health/counters"
	"hecate/internal/host/daemon"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/host/version"
)

// This file holds the hidden commands that a client runs, over ssh, on the machine that holds its queue.

// runHere runs a command with the newest hecate that has served this machine's queue, and on that queue.
func runHere(_ context.Context, args []string) error {
	if len(args) == 0 { // the client only asks whether this version has the command
		return nil
	}
	home, err := statedir.Open()
	if err != nil {
		return err
	}
	program, err := daemon.NewestBinary(home)
	if err != nil {
		return err
	}
	env := environ.Env(os.Environ()).With("HECATE_QUEUE=" + client.LocalQueue)
	return syscall.Exec(program, append([]string{program}, args...), env)
}

// pipeToQueue joins stdin and stdout to the coordinator, which it starts or upgrades if necessary.
func (a queueCommands) pipeToQueue(ctx context.Context) error {
	queue := a.client.Coordinator()
	if !isCurrent(ctx, queue) && coordinator.HasState(a.client.Home) && daemon.RestartService(ctx) {
		awaitCurrent(ctx, queue) // what the service starts outlives this login
	}
	if _, err := a.client.Session(ctx); err != nil {
		return err
	}
	a.client.Close()
	return queue.Pipe(ctx, os.Stdin, os.Stdout)
}

// isCurrent reports whether a daemon runs, and is not older than this program.
func isCurrent(ctx context.Context, d daemon.Daemon) bool {
	session, err := d.Dial(ctx)
	if err != nil {
		return false
	}
	session.Close()
	return version.Compare(session.Server.Version) <= 0
}

// awaitCurrent gives a service a few seconds to start a daemon.
func awaitCurrent(ctx context.Context, d daemon.Daemon) {
	const tries, pause = 200, 50 * time.Millisecond
	for try := 0; try < tries && !isCurrent(ctx, d); try++ {
		time.Sleep(pause)
	}
}

// keepQueue does what it can without root to make the queue outlast a logout and a reboot, and says what holds.
func (a queueCommands) keepQueue(ctx context.Context, _ []string) error {
	if _, err := a.client.Session(ctx); err != nil {
		return err
	}
	service, err := machineCommands(a).agentService()
	if err != nil {
		return err
	}
	noService := a.moveIntoService(ctx, service)
	switch {
	case noService == nil && runtime.GOOS == "darwin":
		notice("the queue outlasts your ssh logins, and after a reboot it starts when you log in at the screen")
		return nil
	case noService == nil:
		notice("the queue survives a logout and a reboot, as a systemd user service")
		return nil
	}
	reportLogout(noService)
	if err := daemon.InstallCron(ctx, service); err != nil {
		notice("the queue does not start by itself after a reboot: %v, and %v", noService, err)
		notice("it keeps its jobs, and starts at your next command")
		return nil
	}
	notice("the queue survives a reboot, through a line in your crontab")
	return nil
}

// moveIntoService has the service manager run the daemons, or says why it cannot.
func (a queueCommands) moveIntoService(ctx context.Context, service daemon.Service) error {
	if runtime.GOOS == "linux" { // a service whose user does not linger would be stopped at the last logout
		if err := daemon.Linger(ctx); err != nil {
			return err
		}
	}
	queue := a.client.Coordinator()
	if _, err := queue.StopIfRunning(ctx); err != nil { // it belongs to a login, and the service starts another
		return err
	}
	if _, err := daemon.InstallService(ctx, service); err != nil {
		_, _ = daemon.UninstallService(ctx)
		_, restartErr := a.client.Session(ctx)
		return errors.Join(err, restartErr)
	}
	awaitCurrent(ctx, queue)
	return nil
}

func reportLogout(noService error) {
	file := counters.LogoutKiller()
	if file == "" {
		notice("the queue survives a logout")
		return
	}
	notice("warning: the queue is killed when your last connection closes, since %s says so, and %v; "+
		"have root run `loginctl enable-linger %d`, and then run `hecate use` again", file, noService, os.Getuid())
}
