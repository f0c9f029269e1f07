package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"hecate/internal/host/daemon"
	"hecate/internal/host/statedir"
	"hecate/internal/host/version"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// Connect returns a session with this machine's agent, and starts one if none runs. It replaces an older agent, and
// also one of the same version if replace is set. The new agent announces itself if the old one did.
func Connect(ctx context.Context, dir statedir.Dir, announce, replace bool) (*wire.Session, error) {
	d := daemon.Daemon{Name: daemon.Agent, Home: dir}
	session, err := d.Dial(ctx)
	if err == nil {
		if age := version.Compare(session.Server.Version); age > 0 || age == 0 && replace {
			announced, _ := agentapi.Announces.Ask(ctx, session, wire.None{})
			announce = announce || announced
			err = d.Stop(ctx, session)
			session = nil
		}
	}
	if session == nil && (err == nil || errors.Is(err, daemon.ErrNotRunning)) {
		session, err = d.Start(ctx)
	}
	if err == nil && announce {
		if _, err = agentapi.Announce.Ask(ctx, session, true); err != nil {
			session.Close()
		}
	}
	return session, err
}

// ErrNewer is the error of Replace when a newer agent is running.
var ErrNewer = errors.New("agents are never downgraded")

// Replace stops any agent that is not newer, and makes this process the agent. It calls running once it has taken
// over, and returns as Run does.
func Replace(ctx context.Context, dir statedir.Dir, announce bool, running func()) error {
	d := daemon.Daemon{Name: daemon.Agent, Home: dir}
	for tries := 0; ; tries++ {
		if err := stopUnlessNewer(ctx, d); err != nil {
			return err
		}
		// A coordinator may start another agent between the stop and the start.
		if err := run(ctx, dir, announce, running); !errors.Is(err, daemon.ErrTaken) || tries == 50 {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func stopUnlessNewer(ctx context.Context, d daemon.Daemon) error {
	session, err := d.Dial(ctx)
	if err != nil {
		return nil //nolint:nilerr // there is no agent to stop
	}
	if version.Compare(session.Server.Version) < 0 {
		session.Close()
		return fmt.Errorf("a newer agent (version %s) is running, and %w", session.Server.Version, ErrNewer)
	}
	return d.Stop(ctx, session)
}

// Pipe joins an SSH connection's stdin and stdout to the agent, which it starts if necessary.
func Pipe(ctx context.Context, dir statedir.Dir, in io.Reader, out io.Writer) error {
	session, err := Connect(ctx, dir, false, false)
	if err != nil {
		return err
	}
	session.Close()
	return daemon.Daemon{Name: daemon.Agent, Home: dir}.Pipe(ctx, in, out)
}
