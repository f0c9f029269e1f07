// Package client talks to this machine's coordinator, starting it when needed
// and carrying on when it restarts.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"hecate/internal/host/daemon"
	"hecate/internal/host/statedir"
	"hecate/internal/host/tablefile"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
)

// Client is a connection that is made when it is first used. It is safe for concurrent use.
type Client struct {
	Home  statedir.Dir
	Table tablefile.Location
	// Onlooker has what is being followed wait for a coordinator that was stopped on purpose, rather than start it.
	Onlooker bool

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

// Coordinator returns the daemon that the client talks to.
func (c *Client) Coordinator() daemon.Daemon {
	return daemon.Daemon{Name: daemon.Coordinator, Home: c.Home}
}

// SSH returns ssh as this login would run it.
func (c *Client) SSH() ssh.Client {
	return ssh.Client{Home: c.Home, AuthSock: os.Getenv("SSH_AUTH_SOCK")}
}

// Session returns the connection, making it, and starting the coordinator, if need be.
func (c *Client) Session(ctx context.Context) (*wire.Session, error) {
	return c.open(ctx, func(session *wire.Session) (clientapi.Overview, error) {
		return clientapi.Greet.Ask(ctx, session, c.greeting())
	})
}

// resolve greets with its question, if there is no connection yet.
func (c *Client) resolve(ctx context.Context, sub clientapi.Submission) (resolution clientapi.Resolution, err error) {
	opening, asked := clientapi.Opening{Greeting: c.greeting(), Submission: sub}, false
	if _, err := c.open(ctx, func(session *wire.Session) (clientapi.Overview, error) {
		resolution, err = clientapi.Resolve.Ask(ctx, session, opening)
		asked = true
		return resolution.Overview, err
	}); err != nil || asked {
		return resolution, err
	}
	return Ask(ctx, c, clientapi.Resolve, opening)
}

// greeter makes the first call on a new connection.
type greeter func(*wire.Session) (clientapi.Overview, error)

func (c *Client) greeting() clientapi.Greeting {
	greeting := clientapi.Greeting{AuthSock: os.Getenv("SSH_AUTH_SOCK")}
	if c.Table.Named {
		greeting.Table = c.Table.Path
	}
	return greeting
}

func (c *Client) open(ctx context.Context, greet greeter) (*wire.Session, error) {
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
	for range 3 { // it may be on its way out
		if c.session, err = c.connect(ctx, greet); !errors.Is(err, wire.ErrBroken) {
			break
		}
	}
	return c.session, err
}

func (c *Client) connect(ctx context.Context, greet greeter) (*wire.Session, error) {
	if c.Table.Named {
		if _, err := os.Stat(c.Table.Path); err != nil {
			return nil, wire.Invalid.Errorf("cannot read the table %s: %v; `hecate init` writes one", c.Table.Path, errors.Unwrap(err))
		}
	}
	if _, err := Discovery(); err != nil {
		return nil, err
	}
	self, _ := os.Executable()
	if resolved, err := filepath.EvalSymlinks(self); err == nil && runtime.GOOS != "linux" { // where it has none
		self = resolved
	}
	session, err := c.Coordinator().Ensure(ctx, "--config", cmp.Or(c.overview.Table, c.Table.Path), "--shipped", filepath.Dir(self))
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

// Overview returns what the coordinator said of itself when the connection was made.
func (c *Client) Overview() clientapi.Overview {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.overview
}

// Stopped reports whether the coordinator was stopped on purpose, or never started.
// One that was killed leaves its socket behind.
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

// Ask makes a call that has one answer.
func Ask[In, Out any](ctx context.Context, c *Client, method wire.Method[In, Out], request In) (Out, error) {
	session, err := c.Session(ctx)
	if err != nil {
		var none Out
		return none, err
	}
	answer, err := method.Ask(ctx, session, request)
	if errors.Is(err, wire.ErrBroken) {
		err = fmt.Errorf("the coordinator went away before it answered, so this may or may not have happened: %w", wire.ErrBroken)
	}
	return answer, err
}

// Each makes a call that has many answers.
func Each[In, Out any](ctx context.Context, c *Client, method wire.Method[In, Out], request In, handle func(Out) error) error {
	session, err := c.Session(ctx)
	if err != nil {
		return err
	}
	return method.Each(ctx, session, request, handle)
}

// persist makes a call again for as long as it ends with a lost connection.
func (c *Client) persist(ctx context.Context, call func() error) error {
	for {
		if err := call(); !errors.Is(err, wire.ErrBroken) {
			return err
		}
		time.Sleep(50 * time.Millisecond)
		for c.Onlooker && c.Stopped() && ctx.Err() == nil {
			time.Sleep(300 * time.Millisecond)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}
