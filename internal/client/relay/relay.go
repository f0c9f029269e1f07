// Package relay is the daemon that keeps one ssh connection to a server, the machine that holds the queue. It passes
// the calls of every command and console on to the coordinator there, so that no command pays for a login.
package relay

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"hecate/internal/files/snapshot"
	"hecate/internal/host/daemon"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
)

// Server is a machine that holds a queue.
type Server struct {
	Name   string     `cbor:"Name"`
	Target ssh.Target `cbor:"Target"`
}

// namePrefix starts the daemon name of every relay.
const namePrefix = "relay-"

// IsRelay reports whether a daemon is a relay.
func IsRelay(name daemon.Name) bool { return strings.HasPrefix(string(name), namePrefix) }

// Daemon returns the relay to the server.
func (s Server) Daemon(home statedir.Dir) daemon.Daemon {
	return daemon.Daemon{Name: daemon.Name(namePrefix + statedir.Digest(s.Target.Dest.String())), Home: home}
}

// All returns the relays that may be running.
func All(home statedir.Dir) (all []daemon.Daemon) {
	entries, _ := os.ReadDir(home.Sockets)
	for _, entry := range entries {
		if name := daemon.Name(entry.Name()); IsRelay(name) {
			all = append(all, daemon.Daemon{Name: name, Home: home})
		}
	}
	return all
}

// Reach has the relay connect to its server, unless it is connected, and sends each slow step. It fails with wire.Away
// if the server may be reachable later. It must be a client's first call.
const Reach = wire.Method[Request, string]("reach")

// Request says how to log in to a server.
type Request struct {
	Server Server `cbor:"Server"`
	// AuthSock and Shipped are passed to ssh.Client.
	AuthSock string `cbor:"AuthSock"`
	Shipped  string `cbor:"Shipped"`
	// Insist repeats a login that the server has refused. Only a user's new command sets it: a console that kept trying
	// would get the account locked.
	Insist bool `cbor:"Insist"`
	// Patient waits for the whole of a login, even to a server that was just unreachable.
	Patient bool `cbor:"Patient"`
}

// idleTime is how long a relay lasts after its last call.
const idleTime = 30 * time.Minute

// Run is a relay, until it has been idle for a while, ctx ends or a client stops it.
func Run(ctx context.Context, d daemon.Daemon) error {
	post, err := d.Claim()
	if err != nil {
		return err
	}
	defer post.Release()
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	go sweepHourly(ctx, snapshot.UploadsOf(d.Home))

	l := newLink(ctx, d.Home)
	defer l.close()
	idle := idleTimer{timer: time.AfterFunc(idleTime, quit)}
	server := &wire.Server{Upstream: func() (*wire.Session, func()) { return l.current(), idle.hold() }}
	Reach.Serve(server, func(ctx context.Context, r Request, stream wire.Stream[Request, string]) error {
		defer idle.hold()()
		return l.reach(ctx, r, stream.Send)
	})
	return post.Serve(ctx, server, quit)
}

// sweepHourly sweeps now and then every hour, until ctx ends.
func sweepHourly(ctx context.Context, uploads snapshot.Outbox) {
	for ctx.Err() == nil {
		uploads.SweepIdle(false)
		select {
		case <-ctx.Done():
		case <-time.After(time.Hour):
		}
	}
}

// idleTimer runs only while no call is in progress.
type idleTimer struct {
	mu    sync.Mutex
	calls int
	timer *time.Timer
}

func (t *idleTimer) hold() (release func()) {
	t.add(+1)
	return func() { t.add(-1) }
}

func (t *idleTimer) add(calls int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.calls += calls
	if t.calls == 0 {
		t.timer.Reset(idleTime)
	} else {
		t.timer.Stop()
	}
}
