// Package agent is the daemon that runs on every node. It is the authority on
// what runs there, whichever coordinators ask, and it outlives their connections.
package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"strings"
	"sync"
	"time"

	"hecate/discovery"
	"hecate/exec"
	"hecate/internal/files/blob"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/daemon"
	"hecate/internal/host/environ"
	"hecate/internal/host/proc"
	"hecate/internal/host/statedir"
	"hecate/internal/host/version"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

type agent struct {
	ctx       context.Context // ends when the agent stops
	tasks     sync.WaitGroup
	home      statedir.Dir
	binary    string
	id, boot  string
	login     *login
	tmux      *exec.Tmux
	executors map[route.Executor]exec.Executor
	monitor   *monitor
	surveyor  *surveyor
	volumes   volumes
	debts     *debts
	unsynced  chan struct{} // signals that an attempt with results has ended
	lists     lists
	lookups   concurrent.FileWatchdog
	srunDir   func() string
	joined    chan struct{} // signals a coordinator's arrival
	stager

	// orders makes one order take effect at a time, and guards the journal. It is taken before mu.
	orders  sync.Mutex
	journal *journal

	mu        sync.Mutex
	attempts  map[job.Key]*attempt
	holding   map[*attempt]bool // those that have not finished
	pipelines map[pipelineKey]*pipeline
	sessions  map[string]*session // by store
	facts     agentapi.Facts
	load      *agentapi.Load
	account   account
	hush      context.CancelFunc // stops the announcer; nil while none runs
}

// Run is the agent of dir, until ctx ends or a client stops it. Jobs go on after that.
// It is silent until it is asked to announce itself.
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
		ctx: ctx, home: dir, binary: binary, boot: proc.BootID(), login: &login{binary: binary},
		attempts: map[job.Key]*attempt{}, holding: map[*attempt]bool{}, pipelines: map[pipelineKey]*pipeline{},
		sessions: map[string]*session{}, joined: make(chan struct{}, 1), unsynced: make(chan struct{}, 1),
	}
	var err error
	if a.id, err = nodeID(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir.Path("jobs"), 0o700); err != nil {
		return nil, err
	}
	exec.Tidy(dir.Path("jobs"))
	if a.debts, err = openDebts(dir.Path("owed"), a.boot); err != nil {
		return nil, err
	}
	if a.journal, err = openJournal(dir.Path("journal")); err != nil {
		return nil, err
	}
	config := exec.Config{Keeper: []string{binary, "keeper"}, Sockets: dir.Sockets, Env: environ.Base()}
	a.tmux = exec.NewTmux(config, func() (string, bool) { return a.login.env(ctx).Find("tmux") })
	a.executors = map[route.Executor]exec.Executor{
		route.SSH: exec.NewSSH(config), route.Tmux: a.tmux, route.Slurm: exec.NewSlurm(config, func() []string { return a.login.env(ctx) }),
	}
	a.cache = blob.Store{Dir: dir.Path("cache")}
	a.srunDir, a.monitor, a.surveyor = sync.OnceValue(a.writeSrun), newMonitor(a), &surveyor{agent: a, wake: make(chan struct{}, 1)}
	a.openVolumes()
	a.recover()
	a.tasks.Go(a.monitor.run)
	a.tasks.Go(a.readVitals)
	a.tasks.Go(a.surveyor.run)
	a.tasks.Go(a.sweepHourly)
	concurrent.Wake(a.unsynced)
	go a.syncResults() // not waited for, as a sync may take long
	return a, nil
}

func (a *agent) close(quit func()) {
	quit()
	a.tasks.Wait()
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
	} else if err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	id := statedir.NewID()
	if err := statedir.WriteFile(path, []byte(id+"\n")); err != nil {
		return "", fmt.Errorf("cannot save the node's id: %w", err)
	}
	return id, nil
}

func (a *agent) server() *wire.Server {
	s := wire.Server{Capabilities: agentapi.Capabilities()}
	agentapi.Identify.Answer(&s, func(context.Context, wire.None) (string, error) { return a.id, nil })
	agentapi.Control.Serve(&s, a.control)
	agentapi.Log.Serve(&s, a.sendLog)
	agentapi.Attach.Serve(&s, a.attach)
	agentapi.Lookup.Answer(&s, a.lookup)
	agentapi.Measure.Answer(&s, a.monitor.profiler.measureNow)
	agentapi.Supply.Serve(&s, a.supply)
	agentapi.Results.Serve(&s, a.listResults)
	agentapi.Fetch.Serve(&s, a.sendResult)
	agentapi.Fetched.Answer(&s, a.fetched)
	agentapi.Clean.Answer(&s, a.clean)
	agentapi.Discard.Answer(&s, a.discard)
	agentapi.Areas.Answer(&s, a.listAreas)
	agentapi.DiskUse.Answer(&s, a.diskUse)
	agentapi.MayPurge.Answer(&s, a.mayPurge)
	agentapi.Sample.Answer(&s, a.sampleJob)
	agentapi.Exec.Answer(&s, a.runCommand)
	agentapi.Flood.Serve(&s, flood)
	agentapi.Announce.Answer(&s, func(_ context.Context, on bool) (wire.None, error) {
		a.announce(on)
		return wire.None{}, nil
	})
	agentapi.Announces.Answer(&s, func(context.Context, wire.None) (bool, error) {
		a.mu.Lock()
		defer a.mu.Unlock()
		return a.hush != nil, nil
	})
	return &s
}

// announce starts or stops the mDNS announcer.
func (a *agent) announce(on bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case !on && a.hush != nil:
		a.hush()
		a.hush = nil
	case on && a.hush == nil:
		self := discovery.Identity{NodeID: a.id, Name: statedir.Hostname()}
		if me, err := user.Current(); err == nil {
			self.User = me.Username
		}
		var ctx context.Context
		var once sync.Once
		ctx, a.hush = context.WithCancel(a.ctx)
		a.tasks.Go(func() {
			discovery.Announce(ctx, self, func(err error) { once.Do(func() { slog.Warn(err.Error()) }) })
		})
	}
}

// lookupTime is how long a lookup waits for file systems in all.
const lookupTime = time.Second

// lookup leaves out the paths that get no answer, as on a hung mount.
func (a *agent) lookup(ctx context.Context, q agentapi.Question) (agentapi.Answer, error) {
	answer := agentapi.Answer{Commands: a.login.env(ctx).Have(q.Commands), Paths: map[string]bool{}}
	deadline := time.Now().Add(lookupTime)
	for _, path := range q.Paths {
		if answered, err := a.lookups.Do(inHome(path), deadline, func() error {
			_, err := os.Stat(inHome(path))
			return err
		}); answered {
			answer.Paths[path] = err == nil
		}
	}
	return answer, nil
}

// Executors lists those that work in a login environment.
func Executors(env environ.Env) []route.Executor {
	if _, ok := env.Find("tmux"); ok {
		return []route.Executor{route.SSH, route.Tmux}
	}
	return []route.Executor{route.SSH}
}

func flood(_ context.Context, _ wire.None, stream wire.Stream[wire.None, []byte]) error {
	block := make([]byte, 32<<10)
	_, _ = rand.Read(block) // ssh may be compressing
	for {
		if err := stream.Send(block); err != nil {
			return err
		}
	}
}
