// Package agent is the daemon that runs on every node. It is the authority on what runs there, for all coordinators,
// and it outlives their connections.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"

	"hecate/exec"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/daemon"
	"hecate/internal/host/environ"
	"hecate/internal/host/proc"
	"hecate/internal/host/statedir"
	"hecate/internal/host/version"
	"hecate/profile"
	"hecate/route"
)

// agent takes orders from coordinators, and sees each attempt through from its offer to its release.
type agent struct {
	*registry
	ctx           context.Context // ends when the agent stops
	goroutines    sync.WaitGroup
	home          statedir.Dir
	binary        string // the path of this program
	id, boot      string // the ids of the node and of its current boot
	login         *login
	tmux          *exec.Tmux
	executors     map[route.Executor]exec.Executor
	storage       *storage
	stager        *stager
	outfitter     *outfitter
	monitor       *monitor
	poller        *clusterPoller
	sharer        *sharer
	lookups       concurrent.FileWatchdog
	joined        chan struct{} // signals that a coordinator has connected
	described     chan struct{} // closed once facts are known
	orphanChanged chan struct{}

	// journal is guarded by ordersMu.
	journal *journal
	// stopAnnouncer is guarded by mu. It is nil while the agent does not announce itself.
	stopAnnouncer context.CancelFunc
}

// Run serves as the agent of dir until ctx ends or a client stops it. Jobs keep running after that.
// The agent does not announce itself on the network until a client asks it to.
func Run(ctx context.Context, dir statedir.Dir) error { return run(ctx, dir, false, func() {}) }

func run(ctx context.Context, dir statedir.Dir, announce bool, running func()) error {
	post, err := daemon.Daemon{Name: daemon.Agent, Home: dir}.Claim()
	if err != nil {
		return err
	}
	defer post.Release()
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	a, err := open(ctx, dir, post.Binary)
	if err != nil {
		return err
	}
	defer a.close(quit)
	slog.Info("agent started", "version", version.Number, "node", a.id, "attempts", len(a.attempts))
	a.announce(announce)
	running()
	return post.Serve(ctx, a.server(), quit)
}

func open(ctx context.Context, dir statedir.Dir, binary string) (*agent, error) {
	a := &agent{
		registry: newRegistry(), ctx: ctx, home: dir, binary: binary, boot: proc.BootID(), login: &login{binary: binary},
		joined: make(chan struct{}, 1), described: make(chan struct{}), orphanChanged: make(chan struct{}, 1),
	}
	var err error
	if a.id, err = nodeID(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir.Path("jobs"), 0o700); err != nil {
		return nil, err
	}
	exec.Tidy(dir.Path("jobs"))
	profile.Tidy(dir.Path("jobs"))
	a.monitor = newMonitor(a)
	if a.storage, err = openStorage(dir, a.boot, a.registry, a.monitor.sampleSoon); err != nil {
		return nil, err
	}
	a.stager = newStager(a.storage)
	a.outfitter = &outfitter{storage: a.storage, binary: binary}
	if a.journal, err = openJournal(dir.Path("journal")); err != nil {
		return nil, err
	}
	config := exec.Config{Keeper: []string{binary, "keeper"}, Sockets: dir.Sockets, Env: environ.Base()}
	a.tmux = exec.NewTmux(config, func() (string, bool) { return a.login.env(ctx).Find("tmux") })
	a.executors = map[route.Executor]exec.Executor{
		route.SSH:   exec.NewSSH(config),
		route.Tmux:  a.tmux,
		route.Slurm: exec.NewSlurm(config, func() []string { return a.login.env(ctx) }),
	}
	linkProgram(dir, binary)
	linkSlurm(dir, binary)
	a.poller = &clusterPoller{agent: a, wake: make(chan struct{}, 1)}
	a.sharer = newSharer(a)
	a.recover()
	a.goroutines.Go(a.sharer.run)
	a.goroutines.Go(a.monitor.run)
	a.goroutines.Go(a.readVitals)
	a.goroutines.Go(a.poller.run)
	a.goroutines.Go(func() { a.storage.sweepHourly(ctx) })
	a.goroutines.Go(a.watchForOrphaning)
	a.goroutines.Go(func() { daemon.Revive(ctx, dir) })
	go a.storage.syncResults(ctx) // not waited for, as a sync may take long
	return a, nil
}

func (a *agent) close(quit func()) {
	quit()
	a.goroutines.Wait()
	a.sharer.close()
	for _, executor := range a.executors {
		executor.Close()
	}
	a.journal.close()
}

// nodeID returns the random id by which coordinators know this node.
func nodeID(dir statedir.Dir) (string, error) {
	path := dir.Path("node-id")
	data, err := os.ReadFile(path)
	if id := strings.TrimSpace(string(data)); id != "" {
		return id, nil
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	id := statedir.NewID()
	if err := statedir.WriteFile(path, []byte(id+"\n")); err != nil {
		return "", fmt.Errorf("cannot save the node's id: %w", err)
	}
	return id, nil
}

// Executors lists the executors that work in a login environment.
func Executors(env environ.Env) []route.Executor {
	if _, ok := env.Find("tmux"); ok {
		return []route.Executor{route.SSH, route.Tmux}
	}
	return []route.Executor{route.SSH}
}
