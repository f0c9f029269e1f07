// Package client talks to a coordinator, on this machine, on a server, or through the agent of the job that it runs
// in. It starts the coordinator when needed, reconnects after a restart, and turns a command line into a
// submission.
package client

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"hecate/internal/client/relay"
	"hecate/internal/host/daemon"
	"hecate/internal/host/statedir"
	"hecate/internal/host/tablefile"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
)

// Client is a connection to the coordinator, opened on first use. It is safe for concurrent use.
type Client struct {
	Home statedir.Dir
	// Table is this machine's table. A queue on a server has its own.
	Table tablefile.Location
	Queue Queue
	// Notify, unless it is nil, is told of a wait for the queue, and of its end.
	Notify func(message string)
	// NoRestart keeps Follow, Log and Ended from restarting a coordinator that the user has stopped. They wait until
	// another command starts it.
	NoRestart bool

	mu       sync.Mutex
	session  *wire.Session
	overview atomic.Pointer[clientapi.Overview]
	// clockLead is how far a remote coordinator's clock is ahead of this machine's, in nanoseconds.
	clockLead atomic.Int64
	// queueError says why no queue could be chosen. Every call then fails with it.
	queueError error
	// dialled is set after the first try at connecting.
	dialled bool
	// away is set while the user has been told that the queue is away.
	away atomic.Bool
}

// New returns a client of the queue that is in use. config is the --config flag, or empty.
func New(config string) (c *Client, err error) {
	c = &Client{}
	if c.Table, err = tablefile.Locate(config); err != nil {
		c.Table = tablefile.Location{Path: os.DevNull} // with no home directory there is no default table
	}
	if attempt, agentRoot, inJob := enclosingJob(); inJob {
		c.Queue, c.queueError = queueOfJob(attempt)
		c.Home, err = statedir.At(agentRoot)
	} else if c.Home, err = statedir.Open(); err == nil {
		c.Queue, c.queueError = chooseQueue(c.Home)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Discovery reports whether the environment allows mDNS.
func Discovery() (bool, error) {
	switch value := os.Getenv("HECATE_DISCOVERY"); strings.ToLower(strings.TrimSpace(value)) {
	case "", "on", "true", "yes", "1":
		return true, nil
	case "off", "false", "no", "0":
		return false, nil
	default:
		return false, wire.Invalid.Errorf("HECATE_DISCOVERY is %q; it takes on or off", value)
	}
}

// QueueError says why it is not known which queue to talk to, or returns nil.
func (c *Client) QueueError() error { return c.queueError }

// Coordinator returns this machine's coordinator.
func (c *Client) Coordinator() daemon.Daemon {
	return daemon.Daemon{Name: daemon.Coordinator, Home: c.Home}
}

// SSH returns an ssh client that uses this process's ssh-agent.
func (c *Client) SSH() ssh.Client {
	return ssh.Client{Home: c.Home, AuthSock: os.Getenv("SSH_AUTH_SOCK"), Shipped: installDir()}
}

// Session returns the open connection. If there is none it connects, and starts the coordinator if necessary.
func (c *Client) Session(ctx context.Context) (*wire.Session, error) {
	return c.open(ctx, func(session *wire.Session) (clientapi.Overview, error) {
		return clientapi.Greet.Ask(ctx, session, c.greeting())
	})
}

// resolve returns a submission's options under the table. On a new connection the Resolve call also serves as the
// greeting, which saves a round trip.
func (c *Client) resolve(ctx context.Context, sub clientapi.Submission) (clientapi.Resolution, error) {
	opening := clientapi.ResolveRequest{Greeting: c.greeting(), Submission: sub}
	var resolution clientapi.Resolution
	resolved := false
	_, err := c.open(ctx, func(session *wire.Session) (_ clientapi.Overview, err error) {
		resolved = true
		resolution, err = clientapi.Resolve.Ask(ctx, session, opening)
		return resolution.Overview, err
	})
	if err != nil || resolved {
		return resolution, err
	}
	return Ask(ctx, c, clientapi.Resolve, opening)
}

// greetFunc makes the first call on a new connection.
type greetFunc func(*wire.Session) (clientapi.Overview, error)

func (c *Client) greeting() clientapi.Greeting {
	if c.Queue.Remote() { // this machine's paths mean nothing there
		return clientapi.Greeting{}
	}
	greeting := clientapi.Greeting{AuthSock: os.Getenv("SSH_AUTH_SOCK")}
	if c.Table.Named {
		greeting.Table = c.Table.Path
	}
	return greeting
}

// open returns the current session. It calls greet only if it has to make a new one.
func (c *Client) open(ctx context.Context, greet greetFunc) (*wire.Session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queueError != nil {
		return nil, c.queueError
	}
	if c.session != nil {
		select {
		case <-c.session.Done():
		default:
			return c.session, nil
		}
	}
	var err error
	for range 3 { // a coordinator that is shutting down may accept the connection and then drop it
		c.session, err = c.connect(ctx, greet)
		if !errors.Is(err, wire.ErrBroken) {
			break
		}
	}
	return c.session, err
}

// connect makes a new session. The caller holds c.mu.
func (c *Client) connect(ctx context.Context, greet greetFunc) (*wire.Session, error) {
	session, err := c.dial(ctx)
	c.dialled = true
	if err != nil {
		return nil, err
	}
	overview, err := greet(session)
	if err != nil {
		session.Close()
		return nil, err
	}
	if first := c.overview.Swap(&overview) == nil; first && overview.Unused && c.Queue.unfamiliar {
		c.notify("warning: HECATE_QUEUE names " + c.Queue.Server.Name + ", whose queue is new and has had no job; " +
			"`hecate stop --queue` with the same variable stops it")
	}
	if c.Queue.Remote() && !overview.Now.IsZero() {
		c.clockLead.Store(int64(time.Until(overview.Now)))
	}
	if c.away.Swap(false) {
		c.notify("the queue is back")
	}
	return session, nil
}

func (c *Client) dial(ctx context.Context) (*wire.Session, error) {
	if server := c.Queue.Server; server != nil {
		return c.dialRelay(ctx, relay.Request{Insist: !c.dialled}, func(step string) { c.notify(server.Name + ": " + step) })
	}
	if c.Queue.Parent != nil {
		return c.dialParentsQueue(ctx)
	}
	if c.Table.Named {
		if _, err := os.Stat(c.Table.Path); err != nil {
			return nil, wire.Invalid.Errorf("cannot read the table %s: %v; `hecate init` writes one",
				c.Table.Path, errors.Unwrap(err))
		}
	}
	if _, err := Discovery(); err != nil {
		return nil, err
	}
	if c.Stopped() {
		if err := checkNotStray(); err != nil {
			return nil, err
		}
	}
	table := cmp.Or(c.Overview().Table, c.Table.Path) // a restarted coordinator keeps its table
	return c.Coordinator().Ensure(ctx, "--config", table, "--shipped", installDir())
}

func (c *Client) notify(message string) {
	if c.Notify != nil {
		c.Notify(message)
	}
}

// installDir returns the directory of the running program, with symlinks resolved.
func installDir() string {
	self, _ := os.Executable()
	if runtime.GOOS != "linux" { // Linux has already resolved them
		if resolved, err := filepath.EvalSymlinks(self); err == nil {
			self = resolved
		}
	}
	return filepath.Dir(self)
}

// Overview returns the coordinator's status as of the time when the connection was made.
func (c *Client) Overview() clientapi.Overview {
	return *cmp.Or(c.overview.Load(), &clientapi.Overview{})
}

// Now returns the time on the coordinator's clock, which is the only one to compare with the times that it sends.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.clockLead.Load())) }

// Stopped reports whether the queue is this machine's, and its coordinator was stopped on purpose or never started.
// It is false after a crash, which leaves the socket behind.
func (c *Client) Stopped() bool {
	_, err := os.Stat(c.Coordinator().Socket())
	return err != nil && !c.Queue.Remote()
}

// Close ends the connection.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session != nil {
		c.session.Close()
	}
}
