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
	"hecate/internal/files/blob"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/daemon"
	"hecate/internal/host/environ"
	"hecate/internal/host/proc"
	"hecate/internal/host/statedir"
	"hecate/internal/host/version"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/protocol/agentapi"
	"hecate/profile"
	"hecate/route"
)

type agent struct {
	ctx           context.Context // ends when the agent stops
	goroutines    sync.WaitGroup
	home          statedir.Dir
	binary        string // the path of this program
	id, boot      string // the ids of the node and of its current boot
	login         *login
	tmux          *exec.Tmux
	executors     map[route.Executor]exec.Executor
	monitor       *monitor
	poller        *clusterPoller
	sharer        *sharer
	volumes       volumes
	owed          *owedSet
	unsynced      chan struct{} // signals that an attempt with results has ended
	lists         array.Lists
	lookups       concurrent.FileWatchdog
	joined        chan struct{} // signals that a coordinator has connected
	described     chan struct{} // closed once facts are known
	orphanChanged chan struct{}
	stager

	// ordersMu makes one order take effect at a time, and guards the journal. It is taken before mu.
	ordersMu sync.Mutex
	journal  *journal

	mu        sync.Mutex
	attempts  map[job.Key]*attempt // from acceptance until release
	active    map[*attempt]bool    // the attempts that have not finished
	pipelines map[pipelineKey]*pipeline
	sessions  map[string]*session // by store
	facts     agentapi.Facts
	load      *agentapi.Load
	account   cpuAccount
	shared    othersView
	// stopAnnouncer is nil while the agent does not announce itself.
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
		ctx: ctx, home: dir, binary: binary, boot: proc.BootID(),
		login:     &login{binary: binary},
		stager:    stager{cache: blob.Store{Dir: dir.Path("cache")}},
		attempts:  map[job.Key]*attempt{},
		active:    map[*attempt]bool{},
		pipelines: map[pipelineKey]*pipeline{},
		sessions:  map[string]*session{},
		joined:    make(chan struct{}, 1),
		described: make(chan struct{}),
		unsynced:  make(chan struct{}, 1),

		orphanChanged: make(chan struct{}, 1),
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
	if a.owed, err = openOwedSet(dir.Path("owed"), a.boot); err != nil {
		return nil, err
	}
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
	a.monitor = newMonitor(a)
	a.poller = &clusterPoller{agent: a, wake: make(chan struct{}, 1)}
	a.sharer = newSharer(a)
	a.openVolumes()
	a.recover()
	a.goroutines.Go(a.sharer.run)
	a.goroutines.Go(a.monitor.run)
	a.goroutines.Go(a.readVitals)
	a.goroutines.Go(a.poller.run)
	a.goroutines.Go(a.sweepHourly)
	a.goroutines.Go(a.watchForOrphaning)
	a.goroutines.Go(func() { daemon.Revive(ctx, dir) })
	concurrent.Wake(a.unsynced)
	go a.syncResults() // not waited for, as a sync may take long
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
