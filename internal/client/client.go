// Package client talks to this machine's coordinator. It starts the coordinator when needed, reconnects after a
// restart, and turns a command line into a submission.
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

	"hecate/internal/host/daemon"
	"hecate/internal/host/statedir"
	"hecate/internal/host/tablefile"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
)

// Client is a connection to the coordinator, opened on first use. It is safe for concurrent use.
type Client struct {
	Home  statedir.Dir
	Table tablefile.Location
	// NoRestart keeps Follow, Log and Ended from restarting a coordinator that the user has stopped. They wait until
	// another command starts it.
	NoRestart bool

	mu       sync.Mutex
	session  *wire.Session
	overview clientapi.Overview
}

// New returns a client. config is the --config flag, or empty.
func New(config string) (*Client, error) {
	dir, err := statedir.Open()
	if err != nil {
		return nil, err
	}
	table, err := tablefile.Locate(config)
	if err != nil {
		table = tablefile.Location{Path: os.DevNull} // with no home directory there is no default table
	}
	return &Client{Home: dir, Table: table}, nil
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

// Coordinator returns the daemon that the client connects to.
func (c *Client) Coordinator() daemon.Daemon {
	return daemon.Daemon{Name: daemon.Coordinator, Home: c.Home}
}

// SSH returns an ssh client that uses this process's ssh-agent.
func (c *Client) SSH() ssh.Client {
	return ssh.Client{Home: c.Home, AuthSock: os.Getenv("SSH_AUTH_SOCK")}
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
	if c.Table.Named {
		if _, err := os.Stat(c.Table.Path); err != nil {
			return nil, wire.Invalid.Errorf("cannot read the table %s: %v; `hecate init` writes one",
				c.Table.Path, errors.Unwrap(err))
		}
	}
	if _, err := Discovery(); err != nil {
		return nil, err
	}
	table := cmp.Or(c.overview.Table, c.Table.Path) // a restarted coordinator keeps its table
	session, err := c.Coordinator().Ensure(ctx, "--config", table, "--shipped", installDir())
	if err != nil {
		return nil, err
	}
	overview, err := greet(session)
	if err != nil {
		session.Close()
		return nil, err
	}
	c.overview = overview
	return session, nil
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
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.overview
}

// Stopped reports whether the coordinator was stopped on purpose, or never started.
// It is false after a crash, which leaves the socket behind.
func (c *Client) Stopped() bool {
	_, err := os.Stat(c.Coordinator().Socket())
	return err != nil
}

// Close ends the connection.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session != nil {
		c.session.Close()
	}
}
