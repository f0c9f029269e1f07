package coordinator

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"hecate/internal/host/daemon"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
	"hecate/internal/testing/testutil"
	"hecate/route"
)

// peerSection lists the fake peer. Config.Connect stands in for ssh, so nothing dials its address.
const peerSection = "[node.peer]\nssh = \"127.0.0.1\"\n"

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

// rig is the real coordinator in this process, with fake agents for this machine and for the node "peer".
type rig struct {
	t *testing.T
	// ctx ends after a minute, so that a test fails instead of hanging.
	ctx    context.Context
	dir    string
	config Config
	peer   *fakeAgent
	// client is connected to the running coordinator, and stop stops that coordinator.
	client *wire.Session
	stop   func()
}

// newRig starts a coordinator whose table has the peer and then more, and waits for the peer to be ready.
func newRig(t *testing.T, more string) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	r := &rig{t: t, ctx: ctx, dir: t.TempDir(), peer: newFakeAgent("peer-id")}
	isolate(t, r.dir)
	home, err := statedir.Open()
	must(t, err)
	var servers sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		servers.Wait()
		_ = os.RemoveAll(home.Sockets) // which may be outside the state directory
	})

	// The coordinator starts a real agent unless one answers on this socket.
	listener, err := daemon.Listen(daemon.Daemon{Name: daemon.Agent, Home: home}.Socket())
	must(t, err)
	servers.Go(func() { newFakeAgent("local-id").server.Accept(ctx, listener) })

	r.config = Config{Home: home, Table: filepath.Join(r.dir, "routing.toml")}
	r.config.Connect = func(ctx context.Context, _ ssh.Target) (*wire.Session, error) {
		conn, err := r.peer.accept(r.ctx, &servers)
		if err != nil {
			return nil, err
		}
		return wire.Connect(ctx, conn)
	}
	r.writeTable(peerSection + more)
	r.start()
	r.awaitPeer(clientapi.Ready)
	return r
}

// isolate points the environment at dir. The only program on the PATH is sh, so that ssh cannot run.
func isolate(t *testing.T, dir string) {
	sh, err := exec.LookPath("sh")
	must(t, err)
	bin := t.TempDir()
	must(t, os.Symlink(sh, filepath.Join(bin, "sh")))
	t.Setenv("PATH", bin)
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CONFIG_HOME", dir)
	t.Setenv("HECATE_HOME", filepath.Join(dir, "state"))
	t.Setenv("HECATE_DISCOVERY", "off")
	t.Setenv("HECATE_LEDGER", "off")
}

func (r *rig) start() {
	ctx, cancel := context.WithCancel(r.ctx)
	done := make(chan error, 1)
	go func() { done <- Run(ctx, r.config) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Errorf("the coordinator failed: %v", err)
		}
	})
	r.t.Cleanup(r.stop)
	testutil.Await(r.t, "the coordinator to listen", func() (string, bool) {
		var err error
		r.client, err = daemon.Daemon{Name: daemon.Coordinator, Home: r.config.Home}.Dial(ctx)
		return errorText(err), err == nil
	})
	r.t.Cleanup(r.client.Close)
}

func (r *rig) writeTable(table string) { must(r.t, os.WriteFile(r.config.Table, []byte(table), 0o600)) }

// call makes a call that must succeed.
func call[In, Out any](r *rig, method wire.Method[In, Out], request In) Out {
	r.t.Helper()
	answer, err := method.Ask(r.ctx, r.client, request)
	must(r.t, err)
	return answer
}

// submit submits a job that takes all of the peer.
func (r *rig) submit() job.Ref {
	r.t.Helper()
	return call(r, clientapi.Submit, submission()).Job.Ref
}

func submission() clientapi.Submission {
	flags := []route.Setting{{Key: "node", Value: "peer"}, {Key: "cpus", Value: "2"}}
	return clientapi.Submission{Argv: []string{"work"}, Flags: flags}
}

// startJob submits a job, and waits until it runs.
func (r *rig) startJob() job.Key {
	r.t.Helper()
	r.awaitJob(r.submit(), job.Running)
	return receive(r, r.peer.offers).Key
}

// awaitJob returns a job's row once it is in a state.
func (r *rig) awaitJob(ref job.Ref, want job.State) clientapi.Job {
	r.t.Helper()
	rows, err := clientapi.Follow.Open(r.ctx, r.client, ref)
	must(r.t, err)
	defer rows.Close()
	var last clientapi.Job
	for last.State != want || last.Stopping {
		row, err := rows.Recv()
		if err != nil {
			r.t.Fatalf("job %s is %s (%s), not %s: %v", ref, last.State, last.Reason, want, err)
		}
		last = row
	}
	return last
}

func (r *rig) awaitPeer(want clientapi.NodeState) {
	r.t.Helper()
	testutil.Await(r.t, fmt.Sprint("the peer to be ", want), func() (string, bool) {
		peer := call(r, clientapi.Inspect, "peer")
		return fmt.Sprint(peer.State, ": ", peer.Reason), peer.State == want
	})
}

func receive[T any](r *rig, from <-chan T) (value T) {
	r.t.Helper()
	select {
	case value = <-from:
	case <-r.ctx.Done():
		r.t.Fatalf("no %T arrived", value)
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
