// Package daemon starts, finds and stops hecate's daemons. At most one of each name runs for a user on a machine.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/gofrs/flock"

	"hecate/internal/host/statedir"
	"hecate/internal/host/version"
	"hecate/internal/protocol/wire"
)

// Name identifies a kind of daemon.
type Name string

// The daemons.
const (
	Coordinator Name = "coordinator"
	Agent       Name = "agent"
)

// ErrNotRunning is returned by Dial when nothing listens.
var ErrNotRunning = errors.New("not running")

// timeout limits the wait for a daemon to start, to answer a new connection, or to exit.
const timeout = 30 * time.Second

// Daemon is one daemon of one state directory.
type Daemon struct {
	Name Name
	Home statedir.Dir
}

// Socket returns the path that the daemon listens on.
func (d Daemon) Socket() string { return d.Home.Socket(string(d.Name)) }

// LogPath returns the path of the daemon's diagnostic log.
func (d Daemon) LogPath() string { return d.Home.Path(string(d.Name) + ".log") }

func (d Daemon) lock() *flock.Flock { return flock.New(d.Home.Path(string(d.Name) + ".lock")) }

// Dial connects to the daemon if it runs.
func (d Daemon) Dial(ctx context.Context) (*wire.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", d.Socket())
	if err != nil {
		return nil, fmt.Errorf("the %s is %w", d.Name, ErrNotRunning)
	}
	session, err := wire.Connect(ctx, conn)
	switch {
	case err == nil:
		return session, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("the %s does not answer; see %s", d.Name, d.LogPath())
	}
	return nil, fmt.Errorf("the %s is %w: %w", d.Name, ErrNotRunning, err)
}

// Ensure connects to the daemon. If none is running, or the running one is an older version, it starts one with args.
func (d Daemon) Ensure(ctx context.Context, args ...string) (*wire.Session, error) {
	session, err := d.Dial(ctx)
	switch {
	case err == nil && version.Compare(session.Server.Version) <= 0:
		return session, nil
	case err == nil:
		err = d.Stop(ctx, session)
	case errors.Is(err, ErrNotRunning):
		err = nil
	}
	if err != nil {
		return nil, err
	}
	return d.Start(ctx, args...)
}

// stopMethod asks a daemon to exit. The daemon may exit before its answer is sent.
const stopMethod = wire.Method[wire.None, wire.None]("stop")

// StopIfRunning stops the daemon, and reports whether it was running.
func (d Daemon) StopIfRunning(ctx context.Context) (wasRunning bool, err error) {
	session, err := d.Dial(ctx)
	if errors.Is(err, ErrNotRunning) {
		return false, nil
	}
	if err != nil {
		return true, err
	}
	return true, d.Stop(ctx, session)
}

// Stop stops the daemon that session is connected to, and closes session. It waits until the daemon has released its
// lock, or a new daemon has taken over.
func (d Daemon) Stop(ctx context.Context, session *wire.Session) error {
	defer session.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if _, err := stopMethod.Ask(ctx, session, wire.None{}); err != nil && !errors.Is(err, wire.ErrBroken) {
		return err
	}
	lock := d.lock()
	defer lock.Close()
	for ctx.Err() == nil {
		if free, err := lock.TryLock(); free || err != nil {
			return err
		}
		if next, err := d.Dial(ctx); err == nil { // another client may have started the next one
			next.Close()
			if next.Server.PID != session.Server.PID {
				return nil
			}
		}
		time.Sleep(5 * time.Millisecond)
	}
	return fmt.Errorf("the %s (process %d) did not stop; see %s", d.Name, session.Server.PID, d.LogPath())
}

// Instance is held by the running daemon. It owns the locks that exclude a second daemon and protect the kept binary.
type Instance struct {
	// Binary is the path of this program's kept copy, which stays valid until Release.
	Binary string
	daemon Daemon
	locks  []*flock.Flock
}

// ErrTaken is returned by Claim when another process is the daemon.
var ErrTaken = errors.New("already running")

// Claim makes this process the daemon, until Release.
func (d Daemon) Claim() (*Instance, error) {
	lock := d.lock()
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("the %s is %w", d.Name, ErrTaken)
	}
	binary, err := KeepBinary(d.Home)
	if err != nil {
		_ = lock.Close()
		return nil, err
	}
	return &Instance{Binary: binary, daemon: d, locks: []*flock.Flock{useBinary(binary), lock}}, nil
}

// Serve answers calls on the daemon's socket until ctx ends. When a client asks the daemon to stop, Serve calls quit,
// which must cancel ctx.
func (p *Instance) Serve(ctx context.Context, server *wire.Server, quit func()) error {
	listener, err := Listen(p.daemon.Socket())
	if err != nil {
		return err
	}
	stopMethod.Answer(server, func(context.Context, wire.None) (wire.None, error) {
		quit()
		return wire.None{}, nil
	})
	server.Accept(ctx, listener)
	return nil
}

// Release lets another process become the daemon.
func (p *Instance) Release() {
	for _, lock := range p.locks {
		_ = lock.Close()
	}
}

// Listen opens a unix socket that only its owner can use, replacing any stale one.
func Listen(path string) (net.Listener, error) {
	_ = os.Remove(path)
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		_ = listener.Close()
		return nil, err
	}
	return listener, nil
}
