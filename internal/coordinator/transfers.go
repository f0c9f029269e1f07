package coordinator

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/files/results"
	"hecate/internal/files/retention"
	"hecate/internal/files/snapshot"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/statedir"
)

// ledgerAge is how long hecate remembers what it delivered into a directory, after the last delivery there.
const ledgerAge = 400 * 24 * time.Hour

// transfers moves jobs' files between this machine and the nodes, and owns the outbox, which holds the content that
// was captured at submission. Only start runs in the loop. Each transfer has its own goroutine, and posts its outcome.
type transfers struct {
	loop   *loop
	links  *links
	home   statedir.Dir
	outbox snapshot.Outbox
	// deliveries lets one fetch at a time write a job's results.
	deliveries concurrent.NamedLocks
	// uploads lets one client at a time send a bundle.
	uploads concurrent.NamedLocks
	// checkpoints has a lock for each checkpoint's store.
	checkpoints concurrent.NamedLocks
}

func newTransfers(l *loop, ls *links, home statedir.Dir) *transfers {
	return &transfers{loop: l, links: ls, home: home, outbox: snapshot.OutboxOf(home)}
}

// start begins the chores that concern files.
func (t *transfers) start(s *state.State, chores state.Chores) {
	ctx := t.loop.ctx
	for _, supply := range chores.Supply {
		if session := t.links.session(supply.Node); session != nil {
			t.spawnTimed(s, func() { t.supply(ctx, session, supply) })
		}
	}
	for _, collection := range chores.Collect {
		session := t.links.session(collection.Place.Node)
		t.spawnTimed(s, func() { t.collect(ctx, session, collection) })
	}
	for _, pull := range chores.Pull {
		session := t.links.session(pull.Node)
		t.spawnTimed(s, func() { t.pull(ctx, session, pull) })
	}
	for _, merge := range chores.Merge {
		t.spawnTimed(s, func() { t.merge(ctx, merge) })
	}
	for _, vetting := range chores.Vet {
		t.loop.spawn(func() { t.vet(vetting) })
	}
}

// spawnTimed runs a transfer in the background, and counts its duration in the statistics.
func (t *transfers) spawnTimed(s *state.State, transfer func()) {
	s.Stats.Transferring(+1)
	t.loop.spawn(func() {
		transfer()
		t.loop.post(func(s *state.State) { s.Stats.Transferring(-1) })
	})
}

// vet checks a job's files against the table's sensitive paths. Files that cannot be listed count as sensitive.
func (t *transfers) vet(v state.Vetting) {
	table := v.Files.AsSubmitterReads(v.Table)
	protected := func(e blob.Entry) bool { return table.Protects(filepath.Join(v.Files.Root, e.Path)) }
	entries, err := t.outbox.Manifest(v.Files.Sent().Tree)
	sensitive := err != nil || slices.ContainsFunc(entries, protected)
	for _, set := range v.Files.SentData() {
		entries, err := t.manifestsOf(v.Files).Manifest(set.Tree)
		sensitive = sensitive || err != nil ||
			slices.ContainsFunc(entries, func(e blob.Entry) bool { return table.Protects(set.PathOf(e)) })
	}
	t.loop.post(func(s *state.State) { s.Files.Vetted(v, sensitive) })
}

// sweep deletes old ledgers, and the content and holds that no job needs any more. It returns the bytes freed.
func (t *transfers) sweep(ctx context.Context, thorough bool) int64 {
	needed := func() ([]blob.Bundle, error) { return t.neededBundles(ctx, thorough) }
	freed := t.outbox.Sweep(needed, thorough) + t.sweepHolds(ctx, 0, thorough)
	freed += t.sweepCheckpoints(ctx, 0, thorough) + t.sweepUploadedData(ctx, thorough)
	return freed + retention.OlderThan(ledgerAge).Sweep(t.home.Path(results.LedgerDir), retention.Free)
}

// neededBundles lists the content that jobs may still need, whether or not they are archived.
func (t *transfers) neededBundles(ctx context.Context, thorough bool) ([]blob.Bundle, error) {
	var spent time.Time
	inMemory, err := ask(ctx, t.loop, func(s *state.State) (bundles []blob.Bundle, _ error) {
		bundles, spent = s.Files.Bundles(thorough)
		return bundles, nil
	})
	if err != nil {
		return nil, err
	}
	archived, err := t.loop.store.Bundles(ctx, spent)
	return append(inMemory, archived...), err
}

// sweepHourly sweeps a minute after the start and then every hour, until the coordinator stops.
func (t *transfers) sweepHourly() {
	for pause := time.Minute; sleep(t.loop.ctx, pause); pause = time.Hour {
		t.sweep(t.loop.ctx, false)
	}
}
