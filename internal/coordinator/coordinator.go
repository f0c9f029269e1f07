// Package coordinator is the daemon that holds the queue. It does the I/O, and package state makes the decisions.
//
// One goroutine, the loop, owns the state.State. Every other goroutine reaches the state by giving the loop a function
// to run. So a function with a *state.State parameter runs in the loop and must not block, and a function with a
// context.Context parameter runs outside the loop and may wait for it.
//
// Each file is named after the type that it belongs to. The handlers_*.go files answer the calls of clients.
package coordinator

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/files/snapshot"
	"hecate/internal/host/daemon"
	"hecate/internal/host/statedir"
	"hecate/internal/host/version"
	"hecate/internal/job"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
)

// Config is what a coordinator is started with.
type Config struct {
	Home statedir.Dir
	// Table is the path of routing.toml, which need not exist.
	Table string
	// Discovery is false if the environment turns mDNS off. The table can also turn it off.
	Discovery bool
	// AuthSock and Shipped are passed to ssh.Client.
	AuthSock, Shipped string
	// Connect, unless it is nil, reaches peers in place of ssh. Tests and simulations set it.
	Connect func(context.Context, ssh.Target) (*wire.Session, error)
}

// HasState reports whether a coordinator has ever run on this machine.
func HasState(dir statedir.Dir) bool {
	_, err := os.Stat(dir.Path(statedir.Database))
	return err == nil
}

// Run is the coordinator of config.Home, until ctx ends or a client stops it. Running jobs continue after that.
func Run(ctx context.Context, config Config) error {
	post, err := daemon.Daemon{Name: daemon.Coordinator, Home: config.Home}.Claim()
	if err != nil {
		return err
	}
	defer post.Release()
	if daemon.Serves(config.Home) { // this may be an upgrade that was installed here, and that no client has
		if _, err := daemon.NewestBinary(config.Home); err != nil {
			slog.Warn("cannot keep this version for older clients", "error", err)
		}
	}
	db, err := store.Open(ctx, config.Home.Path(statedir.Database))
	if err != nil {
		return err
	}
	defer db.Close()
	table := readTable(config.Table)
	saved, err := db.Load(ctx, parentsInFile(table)...)
	if err != nil {
		return err
	}

	ctx, quit := context.WithCancel(ctx)
	paceGC(ctx)
	c := assemble(ctx, config, table, db, saved)
	defer c.loop.wait()
	defer quit()
	slog.Info("coordinator started", "version", version.Number, "table", config.Table, "jobs", len(saved.Jobs))
	c.start()
	verified := make(chan error, 1)
	c.loop.spawn(func() {
		verified <- verify(ctx, db, quit)
		c.archive.expireHourly() // not sooner, since the write-ahead log cannot be emptied during the check
	})
	err = post.Serve(ctx, c.server(), quit)
	quit()
	return errors.Join(err, <-verified)
}

// verify completes the check of the database. If that is damaged, it stops the coordinator and returns the error.
func verify(ctx context.Context, db *store.Store, quit func()) error {
	err := db.Verify(ctx)
	if errors.Is(err, store.ErrDamaged) {
		quit()
		return err
	}
	if err != nil && ctx.Err() == nil {
		slog.Warn("cannot check the database", "error", err)
	}
	return nil
}

// coordinator connects the parts of the daemon. It is the loop's reactor: it hands each effect of an event to the
// part that carries it out. No part refers back to it.
type coordinator struct {
	loop      *loop
	watchers  watchers
	browser   *browser
	dialer    *dialer
	links     *links
	table     *tableWatcher
	archive   *archive
	transfers *transfers
	notifier  *notifier
}

// assemble restores the state and makes the parts. It starts no goroutine.
func assemble(
	ctx context.Context, config Config, table state.TableFile, db *store.Store, saved store.Snapshot,
) *coordinator {
	restored := state.New(state.Setup{
		Snapshot: saved, LocalName: statedir.Hostname(), Serving: daemon.Serves(config.Home), Now: time.Now(),
		TablePath: config.Table, Table: withAliases(table),
	})
	c := &coordinator{watchers: watchers{}}
	c.loop = newLoop(ctx, restored, db, config.Home.Path(statedir.Database))
	c.browser = newBrowser(c.loop, c.watchers, config.Discovery)
	c.dialer = newDialer(config)
	c.links = newLinks(c.loop, c.dialer, c.browser.enabled)
	c.table = &tableWatcher{loop: c.loop, path: config.Table, last: table, onChange: c.links.repeatLookups}
	c.archive = &archive{loop: c.loop, store: db, content: snapshot.OutboxOf(config.Home).Store}
	c.transfers = newTransfers(c.loop, c.links, config.Home)
	c.notifier = newNotifier(c.loop)
	c.links.serverFor = c.jobServer
	return c
}

// start starts the goroutines that last as long as the coordinator.
func (c *coordinator) start() {
	c.loop.spawn(func() { c.loop.run(c) })
	c.loop.spawn(c.table.poll)
	c.loop.spawn(c.transfers.sweepHourly)
	c.loop.spawn(newDNSTimer(c.loop, c.dialer, c.links.added).run)
	c.notifier.start()
}

// server returns a server that answers every call in package clientapi.
func (c *coordinator) server() *wire.Server {
	s := &wire.Server{}
	health := healthHandlers{loop: c.loop, links: c.links}
	health.register(s)
	greetHandlers{loop: c.loop, links: c.links, table: c.table, browser: c.browser}.register(s)
	submitHandlers{loop: c.loop, links: c.links, archive: c.archive, transfers: c.transfers}.register(s)
	jobHandlers{loop: c.loop, archive: c.archive}.register(s)
	watchHandlers{loop: c.loop, archive: c.archive, watchers: c.watchers, browser: c.browser}.register(s)
	logHandlers{loop: c.loop, links: c.links, archive: c.archive}.register(s)
	nodeHandlers{loop: c.loop, links: c.links, browser: c.browser}.register(s)
	memberHandlers{loop: c.loop, links: c.links, browser: c.browser, dialer: c.dialer}.register(s)
	diskHandlers{loop: c.loop, links: c.links, transfers: c.transfers}.register(s)
	sharingHandlers{loop: c.loop, links: c.links}.register(s)
	fileHandlers{loop: c.loop, transfers: c.transfers}.register(s)
	capacityHandlers{loop: c.loop, health: health}.register(s)
	loadTestHandlers{loop: c.loop, links: c.links, transfers: c.transfers}.register(s)
	return s
}

// jobServer returns a server that answers the calls which a job on a node may make.
func (c *coordinator) jobServer(node string, key job.Key) *wire.Server {
	s := &wire.Server{}
	parentHandlers{
		loop: c.loop, parent: state.Parent{Node: node, Key: key},
		greet:  greetHandlers{loop: c.loop, links: c.links, table: c.table, browser: c.browser},
		submit: submitHandlers{loop: c.loop, links: c.links, archive: c.archive, transfers: c.transfers},
		jobs:   jobHandlers{loop: c.loop, archive: c.archive},
		logs:   logHandlers{loop: c.loop, links: c.links, archive: c.archive},
		files:  fileHandlers{loop: c.loop, transfers: c.transfers},
	}.register(s)
	return s
}

func (c *coordinator) onTimer(s *state.State) { c.browser.adjustPace(s) }

func (c *coordinator) onNews(s *state.State, news state.News) {
	if news.Overview {
		c.links.reconcile(s)
		c.browser.reconcile(s, c.links.session(s.LocalName()))
	}
	c.watchers.publish(news)
}

func (c *coordinator) onEffects(s *state.State) {
	chores := s.Effects.TakeChores()
	c.transfers.start(s, chores)
	switcher{c.loop, c.links}.start(s, chores)
	for _, name := range chores.Probe {
		c.loop.spawn(func() { c.links.probe(c.loop.ctx, name) })
	}
	for _, notice := range chores.Notify {
		c.notifier.enqueue(s, notification{chores.NotifyCommand, notice})
	}
	c.links.send(s.Effects.TakeOrders())
}
