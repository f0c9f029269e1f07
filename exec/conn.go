package exec

import (
	"bufio"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"hecate/exec/internal/keeper"
	"hecate/internal/host/proc"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
)

// keeperStart bounds the wait for a new keeper's socket.
const keeperStart = 20 * time.Second

// keeperConn is a connection to a keeper.
type keeperConn struct {
	net.Conn
	in *bufio.Reader
	// registerDir is where the keeper has its register: the parent of its last attempt's directory.
	registerDir string
}

// discard closes the connection. If the keeper was killed, it also deletes the keeper's socket and register.
func (c *keeperConn) discard() {
	defer c.Close()
	socket := c.RemoteAddr().String()
	if probe, err := net.Dial("unix", socket); err == nil {
		_ = probe.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(socket)
		Tidy(c.registerDir)
	}
}

func dial(ctx context.Context, socket string) (*keeperConn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	return &keeperConn{Conn: conn, in: bufio.NewReader(conn)}, nil
}

func (c Config) newSocket() string { return filepath.Join(c.Sockets, "k-"+statedir.NewID()[:10]) }

// dialNew connects to a keeper that has only just been started.
func dialNew(ctx context.Context, socket string) (*keeperConn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, keeperStart, errors.New("the keeper did not start"))
	defer cancel()
	for pause := time.Millisecond; ctx.Err() == nil; pause = min(pause+time.Millisecond, 20*time.Millisecond) {
		if conn, err := dial(ctx, socket); err == nil {
			return conn, nil
		}
		time.Sleep(pause)
	}
	return nil, context.Cause(ctx)
}

// next returns the keeper's next event. It closes the connection if ctx ends first.
func (c *keeperConn) next(ctx context.Context) (keeper.Event, error) {
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	return wire.Read[keeper.Event](c.in)
}

// findKeeper looks for the process that was started to serve a socket.
func findKeeper(socket string) (pid int, alive bool) {
	if !filepath.IsAbs(socket) {
		return 0, false
	}
	for pid, words := range proc.WithArgument(socket) {
		if !slices.Contains(words, newSession) { // a tmux server keeps the command line of its first session
			return pid, true
		}
	}
	return 0, false
}
