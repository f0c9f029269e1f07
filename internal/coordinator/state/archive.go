package state

import (
	"slices"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/files/blob"
	"hecate/internal/job"
)

// maxArchiving is the most jobs that one batch archives, so that its commit stays short.
const maxArchiving = 500

// Archive moves finished jobs out of memory, and brings them back for the commands that name them.
//
// A job is archived once no event but a client's command can change it or depend on it. Its summary is saved, and
// after that commit it leaves memory. To the other parts it then looks like a job that has been forgotten, so the
// coordinator pins a job before it names it to them. A change to an archived job takes it out of the archive.
type Archive struct {
	*shared
	effects *Effects
	nodes   *Nodes
	jobs    *Jobs
	queue   *Queue
	views   *Views

	// pinnedTokens counts the pins of each token.
	pinnedTokens map[string]int
	// pauses counts the pins that keep all jobs from being archived.
	pauses int
	// behind is set if the last call of archiveSome stopped at maxArchiving.
	behind bool
}

// Pin keeps jobs in memory until it is released. The zero value keeps none.
type Pin struct {
	jobs   map[job.ID]bool
	token  string
	pauses bool
}

// Pin adds jobs to a pin. It returns those that may be archived and are not in memory. The caller must read them from
// the store, and pass them to Recall.
func (a *Archive) Pin(pin *Pin, ids ...job.ID) (absent []job.ID) {
	for _, id := range ids {
		if pin.jobs[id] {
			continue
		}
		insert(&pin.jobs, id)
		p := a.jobs.pinned[id]
		p.count++
		p.forgotten = p.forgotten || a.effects.isDeleting(id)
		a.jobs.pinned[id] = p
		if a.jobs.get(id) == nil && !p.forgotten && id > 0 && id <= a.jobs.lastID() {
			absent = append(absent, id)
		}
	}
	return absent
}

// PinToken keeps the job with a submission's token from leaving memory, even if it has yet to be submitted. A pin can
// have one token.
func (a *Archive) PinToken(pin *Pin, token string) {
	pin.token = token
	a.pinnedTokens[token]++
}

// Pause keeps jobs from being archived, so that the caller can follow the links between jobs in several steps.
func (a *Archive) Pause(pin *Pin) {
	if !pin.pauses {
		pin.pauses = true
		a.pauses++
	}
}

// Recall puts pinned jobs back into memory. It skips those that have been recalled or forgotten since they were read.
func (a *Archive) Recall(set store.JobSet) {
	for _, record := range set.Jobs {
		if p := a.jobs.pinned[record.ID]; p.count > 0 && !p.forgotten && a.jobs.get(record.ID) == nil {
			e := a.jobs.restore(record, set.Families)
			a.queue.followParents(e)
			a.jobs.index(e)
		}
	}
}

// Release lets the archived jobs of a pin leave memory.
func (a *Archive) Release(pin *Pin) {
	for id := range pin.jobs {
		if p := a.jobs.pinned[id]; p.count > 1 {
			p.count--
			a.jobs.pinned[id] = p
		} else {
			delete(a.jobs.pinned, id)
			a.evict(a.jobs.get(id))
		}
	}
	if pin.token != "" {
		if a.pinnedTokens[pin.token]--; a.pinnedTokens[pin.token] == 0 {
			delete(a.pinnedTokens, pin.token)
			a.evict(a.jobs.byToken[pin.token])
		}
	}
	if pin.pauses {
		a.pauses--
	}
	*pin = Pin{}
}

// evict takes a job out of memory, if it is archived and not pinned. e may be nil.
func (a *Archive) evict(e *entry) {
	if e == nil || !e.Archived || a.jobs.pinned[e.ID].count > 0 || a.pinnedTokens[e.Request.Token] > 0 {
		return
	}
	if a.jobs.rows.wants(e.ID, a.jobs.lastID()) {
		a.jobs.rows.put(a.views.row(e.whole()))
	}
	a.queue.unfollow(e)
	a.jobs.unload(e)
}

// archiveSome has the next batch archive the jobs that are ready for that.
func (a *Archive) archiveSome() {
	a.behind = false
	if len(a.jobs.finished) == 0 || a.pauses > 0 || a.effects.storeError != nil {
		return
	}
	placed := map[job.ID]bool{} // a job's own list lacks the attempts that it has gone on without
	for _, n := range a.nodes.all() {
		for key := range n.attempts {
			placed[key.Job] = true
		}
	}
	count := 0
	for id, e := range a.jobs.finished {
		if placed[id] || !e.atRest() || a.queue.awaited(e) {
			continue
		}
		if a.behind = count == maxArchiving; a.behind {
			return
		}
		count++
		a.jobs.archive(e, e.summarise())
	}
}

// committed evicts the jobs that a batch has archived, unless they have changed since.
func (a *Archive) committed(saved *changes) {
	var archived []*entry
	for id, e := range saved.jobs {
		if e.summary != nil && a.effects.pending.jobs[id] == nil {
			archived = append(archived, e)
		}
	}
	if len(archived) == 0 {
		return
	}
	a.jobs.archived(archived)
	for _, e := range archived {
		a.evict(e)
	}
	if a.behind {
		a.archiveSome()
	}
}

// ExpiresBefore returns the time before which a finished job must have ended to be forgotten.
func (a *Archive) ExpiresBefore() time.Time { return a.now.Add(-keepJobs) }

// atRest reports whether a finished job has no I/O under way, and no results that have yet to reach their owner.
func (e *entry) atRest() bool {
	busy := len(e.attempts) > 0 || len(e.tasks) > 0 || e.fetching != nil || e.vetting || e.merging.busy
	return !busy && !e.resultsWait() && !slices.ContainsFunc(e.Places, func(p job.Place) bool { return p.Pending })
}

// summarise returns what searches need to know of a job that is at rest.
func (e *entry) summarise() *store.Summary {
	r := e.Request
	summary := &store.Summary{
		State: e.State, Ended: e.Ended, Name: r.Name(), Token: r.Token, CancelledBy: e.CancelledBy, Ancestors: r.Ancestors,
		Type: r.Type, Run: e.scalingRun(), List: r.Files.List,
		Bundles: slices.DeleteFunc(slices.Compact(e.bundles()), func(b blob.Bundle) bool { return b == blob.Bundle{} }),
	}
	for _, p := range e.Places {
		if !p.Cleaned {
			summary.Areas = append(summary.Areas, store.Area{NodeID: p.NodeID, Owner: p.Owner})
		}
	}
	return summary
}
