package state

import (
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/route"
)

// Mark numbers the batches that are saved.
type Mark int64

// Mark returns the batch after which every change so far is on disk.
func (fx *Effects) Mark() Mark {
	if fx.pending.empty() {
		return fx.taken
	}
	return fx.taken + 1
}

// Saved reports whether a batch is on disk. If it is not, Saved returns the error that keeps it off, if any.
func (fx *Effects) Saved(mark Mark) (bool, error) {
	switch {
	case fx.saved >= mark:
		return true, nil
	case fx.inFlight == nil && fx.taken >= mark:
		return false, fx.storeError
	}
	return false, nil
}

// TakeBatch returns what is to be saved, unless there is nothing or a batch is in flight. State.Committed must
// follow. The batch shares nothing that will change.
func (fx *Effects) TakeBatch() (store.Batch, bool) {
	if fx.inFlight != nil || fx.pending.empty() {
		return store.Batch{}, false
	}
	fx.inFlight, fx.pending = fx.pending, newChanges()
	fx.taken++
	return fx.inFlight.batch(fx.meta), true
}

// committed returns the changes that are now on disk, or nil after an error.
func (fx *Effects) committed(err error) *changes {
	if (err == nil) != (fx.storeError == nil) {
		fx.showOverview()
	}
	done := fx.inFlight
	fx.inFlight, fx.storeError = nil, err
	if err != nil {
		done.merge(fx.pending)
		fx.pending = done
		return nil
	}
	fx.saved = fx.taken
	return done
}

// storeProblem says why the last commit failed, or returns "".
func (fx *Effects) storeProblem() string {
	if fx.storeError == nil {
		return ""
	}
	return fx.storeError.Error()
}

// editMeta returns the coordinator's own record, which will be saved with the caller's changes.
func (fx *Effects) editMeta() *store.Meta {
	fx.pending.meta = true
	return &fx.meta
}

// saveNode must follow every change to a node's record.
func (fx *Effects) saveNode(n *node) {
	fx.pending.nodes[n.Name] = n
	n.strengthCache = nil
	fx.showNode(n)
}

func (fx *Effects) deleteNode(name string) { fx.pending.nodes[name] = nil }

// unsaveHistory keeps runs that have been forgotten out of later batches, even if the batch in flight fails.
func (fx *Effects) unsaveHistory(key historyKey) {
	delete(fx.pending.history, key)
	if fx.inFlight != nil {
		delete(fx.inFlight.history, key)
	}
}

// saveAttempt must follow every change to a placement. An attempt that has not been sent is offered after the commit.
func (fx *Effects) saveAttempt(a *attempt) { fx.pending.attempts[a] = true }

// isSaved reports whether every change to a placement is on disk.
func (fx *Effects) isSaved(a *attempt) bool {
	return !fx.pending.attempts[a] && (fx.inFlight == nil || !fx.inFlight.attempts[a])
}

// isDeleting reports whether a job has been forgotten, but may still be in the store.
func (fx *Effects) isDeleting(id job.ID) bool {
	e := fx.pending.jobs[id]
	if e == nil && fx.inFlight != nil {
		e = fx.inFlight.jobs[id]
	}
	return e != nil && !e.listed
}

// saveDecision records why a job was placed, refused or kept waiting. It is written with the job.
func (fx *Effects) saveDecision(e *entry, d *route.Decision) { fx.pending.decisions[e.ID] = d }

// EraseTails deletes the stored ends of a job's logs.
func (fx *Effects) EraseTails(id job.ID) { fx.pending.erased[id] = true }

func (fx *Effects) releaseAfterCommit(n *node, key job.Key) {
	fx.pending.releases = append(fx.pending.releases, release{n, key})
}

func (fx *Effects) settleAfterCommit(n *node, owner string) {
	fx.pending.settlements = append(fx.pending.settlements, settlement{n, owner})
}
