// Package coordinator is the daemon that holds the queue. One goroutine owns the
// swarm's state and does no I/O; links, the store and clients feed it events.
package coordinator

import (
	"context"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"hecate/discovery"
	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/files/snapshot"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/daemon"
	"hecate/internal/host/statedir"
	"hecate/internal/host/version"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
)

// Config is what a coordinator is started with.
type Config struct {
	Home statedir.Dir
	// Table is the path of routing.toml, which need not exist.
	Table string
	// Discovery is false if the environment turns mDNS off. The table may, too.
	Discovery bool
	// AuthSock and Shipped are as in remote.SSH.
	AuthSock, Shipped string
	// Connect, unless it is nil, reaches peers in place of ssh. A simulation sets it.
	Connect func(context.Context, ssh.Target) (*wire.Session, error)
}

type coordinator struct {
	Config
	ctx    context.Context // ends when the coordinator stops
	tasks  sync.WaitGroup
	store  *store.Store
	events chan func()
	dials  chan struct{} // a slot for each login under way
	table  tableFile
	outbox snapshot.Outbox
	// deliveries lets one fetch at a time write a job's results.
	deliveries concurrent.NamedLocks
	notifier   notifier
	proofs     concurrent.FileWatchdog
	redialled  chan struct{} // signals that a node has been given a link
	size       atomic.Int32  // of the swarm, in nodes

	// The rest belongs to the loop.
	state    *state.State
	links    map[string]*link
	waiters  map[*waiter]bool
	watchers map[*state.News]bool
	retryAt  time.Time // of a commit that failed
	// triedSocks holds the ssh-agents that nodes which need a login have been tried with.
	triedSocks map[string]bool
	browser    *discovery.Browser
	endBrowse  context.CancelFunc
}

// maxDials bounds concurrent logins, each of which costs a tenth of a second of CPU.
const maxDials = 16

// HasState reports whether a coordinator has ever run on this machine.
func HasState(dir statedir.Dir) bool {
	_, err := os.Stat(dir.Path(statedir.Database))
	return err == nil
}

// Run is the coordinator of config.Home, until ctx ends or a client stops it. Jobs go on after that.
func Run(ctx context.Context, config Config) error {
	post, err := daemon.Daemon{Name: daemon.Coordinator, Home: config.Home}.Claim()
	if err != nil {
		return err
	}
	defer post.Release()
	db, err := store.Open(ctx, config.Home.Path(statedir.Database))
	if err != nil {
		return err
	}
	defer db.Close()
	saved, err := db.Load(ctx)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(tuneCollector())
	ctx, quit := context.WithCancel(ctx)
	c := newCoordinator(ctx, config, db, saved)
	defer c.tasks.Wait()
	defer quit()
	slog.Info("coordinator started", "version", version.Number, "table", config.Table, "jobs", len(saved.Jobs))
	c.tasks.Go(c.loop)
	c.tasks.Go(c.pollTable)
	c.tasks.Go(c.sweepHourly)
	c.tasks.Go(c.timeLookups)
	c.tasks.Go(func() { c.notify(c.notifier.findings) })
	c.tasks.Go(func() { c.notify(c.notifier.jobs) })
	return post.Serve(ctx, c.server(), quit)
}

// tuneCollector lets the heap grow by 12 MB and a quarter between collections. By default a small swarm
// would collect all the time, and a large one take twice its size. What it returns is never touched, and so takes no memory.
func tuneCollector() (ballast []byte) {
	debug.SetGCPercent(25)
	return make([]byte, 48<<20)
}

func newCoordinator(ctx context.Context, config Config, db *store.Store, saved store.Snapshot) *coordinator {
	c := &coordinator{
		Config: config, ctx: ctx, store: db, events: make(chan func(), 256), dials: make(chan struct{}, maxDials),
		links: map[string]*link{}, waiters: map[*waiter]bool{}, watchers: map[*state.News]bool{}, browser: discovery.NewBrowser(),
		triedSocks: map[string]bool{config.AuthSock: true}, notifier: newNotifier(), redialled: make(chan struct{}, 1),
	}
	c.table.last, c.outbox = readTable(config.Table), snapshot.OutboxOf(config.Home)
	c.state = state.New(state.Setup{
		Snapshot: saved, LocalName: statedir.Hostname(), Now: time.Now(),
		TablePath: config.Table, Table: withAliases(c.table.last),
	})
	return c
}

// ssh is called in the loop, where AuthSock is kept up to date.
func (c *coordinator) ssh() ssh.Client {
	return ssh.Client{Home: c.Home, AuthSock: c.AuthSock, Shipped: c.Shipped}
}

func (c *coordinator) discovering() bool { return c.Discovery && c.state.Overview().Discovery }

// steerBrowser starts or stops browsing, and this machine's announcements, as the table says.
func (c *coordinator) steerBrowser() {
	wanted := c.discovering()
	if local := c.links[c.state.LocalName()]; wanted != (c.endBrowse != nil) && local.session != nil {
		session := local.session
		c.tasks.Go(func() { _, _ = agentapi.Announce.Ask(c.ctx, session, wanted) })
	}
	switch {
	case wanted && c.endBrowse == nil:
		ctx, end := context.WithCancel(c.ctx)
		c.endBrowse = end
		c.tasks.Go(func() {
			err := c.browser.Run(ctx, func(peers []discovery.Peer) {
				c.post(func() {
					if ctx.Err() == nil {
						c.state.Nodes.SetPeers(peers)
					}
				})
			})
			if err != nil {
				slog.Warn("cannot browse the network", "error", err)
			}
		})
	case !wanted && c.endBrowse != nil:
		c.endBrowse()
		c.endBrowse = nil
		c.state.Nodes.SetPeers(nil)
	}
}
