package daemon

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"syscall"
	"time"

	"hecate/internal/host/statedir"
)

// revivePeriod is how often Revive looks at the coordinator.
const revivePeriod = 5 * time.Second

// Revive restarts a coordinator that has crashed, until ctx ends. It acts only on a machine whose queue other machines
// use, where no command may come for hours. A coordinator that was stopped has removed its socket, and stays stopped.
func Revive(ctx context.Context, dir statedir.Dir) {
	coordinator := Daemon{Name: Coordinator, Home: dir}
	ticker := time.NewTicker(revivePeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if !Serves(dir) || !coordinator.crashed(ctx) {
			continue
		}
		slog.Warn("the coordinator has crashed; starting it again")
		if session, err := coordinator.Start(ctx); err == nil {
			session.Close()
		} else {
			slog.Error("cannot start the coordinator", "error", err)
		}
	}
}

// crashed reports whether the daemon's socket exists, and nothing listens on it.
func (d Daemon) crashed(ctx context.Context) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", d.Socket())
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}
