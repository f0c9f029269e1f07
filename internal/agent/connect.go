package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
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

// pipeIdleTimeout is how long a pipe lasts without a byte from its coordinator, which pings every few seconds.
const pipeIdleTimeout = time.Minute

// Pipe joins an SSH connection's stdin and stdout to the agent's socket. It returns when either side ends, or when
// the coordinator falls silent, because sshd may not notice a cut cable for hours.
func Pipe(ctx context.Context, dir statedir.Dir, in io.Reader, out io.Writer) error {
	session, err := Connect(ctx, dir, false, false)
	if err != nil {
		return err
	}
	session.Close()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", daemon.Daemon{Name: daemon.Agent, Home: dir}.Socket())
	if err != nil {
		return err
	}
	defer conn.Close()
	ended := make(chan error, 2)
	watched := &watchedReader{Reader: in}
	relay := func(to io.Writer, from io.Reader) {
		_, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from}) // plain reads and writes, no splice
		ended <- err
	}
	go relay(conn, watched)
	go relay(out, conn)
	for {
		select {
		case err := <-ended:
			return err
		case <-ctx.Done():
			return nil
		case <-time.After(pipeIdleTimeout):
			if !watched.heard.Swap(false) {
				return errors.New("the coordinator has gone silent")
			}
		}
	}
}

// watchedReader sets heard after every read.
type watchedReader struct {
	io.Reader
	heard atomic.Bool
}

func (r *watchedReader) Read(p []byte) (int, error) {
	defer r.heard.Store(true)
	return r.Reader.Read(p)
}
