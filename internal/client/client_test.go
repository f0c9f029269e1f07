package client

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"hecate/internal/client/relay"
	"hecate/internal/host/daemon"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// newClient returns a client of an in-process coordinator, which serves the calls that server has, as well as Greet
// and Resolve. The test gets a temporary home, and runs in an empty directory inside it.
func newClient(t *testing.T, server *wire.Server) *Client {
	t.Helper()
	return newClientOf(t, LocalQueue, server)
}

// newClientOf is newClient for any queue. The coordinator of a server's queue also stands in for the relay.
func newClientOf(t *testing.T, queue string, server *wire.Server) *Client {
	t.Helper()
	t.Setenv("HECATE_QUEUE", queue)
	home, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv("HECATE_HOME", filepath.Join(home, "state"))
	t.Setenv("HECATE_DISCOVERY", "off")
	t.Setenv("HECATE_LEDGER", "off")
	for _, name := range []string{"HECATE_CONFIG", "VIRTUAL_ENV", "CONDA_DEFAULT_ENV", "CONDA_EXE", "MAMBA_EXE"} {
		t.Setenv(name, "")
	}
	check(t, os.Mkdir(filepath.Join(home, "project"), 0o700))
	t.Chdir(filepath.Join(home, "project"))

	c, err := New("")
	check(t, err)
	socket := c.Coordinator().Socket()
	if c.Queue.Server != nil {
		socket = c.Queue.Server.Daemon(c.Home).Socket()
		relay.Reach.Serve(server, func(context.Context, relay.Request, wire.Stream[relay.Request, string]) error { return nil })
	}
	listener, err := daemon.Listen(socket)
	check(t, err)
	clientapi.Greet.Answer(server, func(context.Context, clientapi.Greeting) (clientapi.Overview, error) {
		return clientapi.Overview{Types: []string{"default"}, Now: coordinatorTime}, nil
	})
	clientapi.Resolve.Answer(server, func(_ context.Context, o clientapi.ResolveRequest) (clientapi.Resolution, error) {
		options, err := route.Options{}.With(o.Submission.Flags...)
		return clientapi.Resolution{Options: options, SensitivePaths: []string{"**/secret/**"}}, wire.Invalid.Wrap(err)
	})
	var serving sync.WaitGroup
	serving.Go(func() { server.Accept(t.Context(), listener) })
	t.Cleanup(func() {
		c.Close()
		serving.Wait()
		_ = os.RemoveAll(c.Home.Sockets)
	})
	return c
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// coordinatorTime is what the clock of a test's coordinator says.
var coordinatorTime = time.Date(2001, time.March, 1, 0, 0, 0, 0, time.UTC)
