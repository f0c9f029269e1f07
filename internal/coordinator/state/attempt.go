package state

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"hecate/exec"
	"hecate/internal/coordinator/store"
	"hecate/internal/health/checks"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
)

// maxNote bounds the text that a peer can have stored with a job.
const maxNote = 500

// attempt is a unit's placement on a node.
type attempt struct {
	store.Placement
	node *node
	// entry is nil if the job had gone on without this attempt when it was restored.
	entry *entry
	// order rises with each placement. It is zero for one that was restored.
	order int64
	// sent is set once the node may have received the offer. From then on, only the node can say that the attempt
	// has not begun.
	sent bool
	// revoking is set once the node has been asked to give it back.
	revoking bool
	// replaced is set once its unit has gone on to a later attempt.
	replaced bool
	// gone is set once it holds nothing, and its record is to be deleted.
	gone bool
	// result is set once its node has said how it ended.
	result   *exec.Result
	pipeline *pipeline
	// transfer is set once its files are being sent over the current connection.
	transfer *clientapi.Transfer
	saving   saving
	meeting
	// slow is set while the latest sample of its gang blames one of its ranks.
	slow *checks.SlowRank
	// These are as its node last reported them.
	preparing, idleWarning string
	whereabouts            job.Whereabouts
	trend                  usageTrend
	// holding is how it stands in a cluster's queue, and startsAt is that cluster's estimate.
	holding  *exec.Holding
	startsAt time.Time
}

// unit returns the unit that the attempt runs. ok is false if the unit has been retried without it.
func (a *attempt) unit() (u unit, ok bool) {
	e := a.entry
	switch {
	case e == nil || a.gone || e.attempts[a.Task] != a && (a.crew == nil || e.attempts[a.Task] != a.crew.parts[0]):
		return unit{}, false
	case a.Task == job.Whole:
		return e.whole(), true
	}
	return e.task(a.Task, e.tasks[a.Task]), true
}

// ownsPlace reports whether no other attempt writes to the attempt's directory.
func (a *attempt) ownsPlace() bool { return a.Task == job.Whole || a.Owner == a.String() }

// runningUnit is unit, with ok set only while the unit is running.
func (a *attempt) runningUnit() (u unit, ok bool) {
	u, ok = a.unit()
	return u, ok && u.run.State == job.Running
}

// compare orders attempts by when they were placed.
func (a *attempt) compare(b *attempt) int {
	return cmp.Or(
		cmp.Compare(a.order, b.order), cmp.Compare(a.Job, b.Job),
		cmp.Compare(a.Task, b.Task), cmp.Compare(a.Attempt, b.Attempt))
}

func sortedAttempts(attempts iter.Seq[*attempt]) []*attempt {
	return slices.SortedFunc(attempts, (*attempt).compare)
}

// waitReason says why an attempt on a node that is not down has not begun.
func (a *attempt) waitReason() string {
	switch {
	case a.holding != nil && a.holding.Reason != "":
		return a.heldReason()
	case a.revoking:
		return "being taken back from " + a.node.Name
	case a.preparing != "":
		return a.preparing + " on " + a.node.Name
	case a.waitsItsTurn():
		return "sent ahead to " + a.node.Name + ", where it waits its turn"
	}
	return "starting on " + a.node.Name
}

// describe keeps what a status says for people, and reports whether that has changed.
func (a *attempt) describe(status agentapi.Status) (changed bool) {
	const maxPath = 4096
	where := status.Whereabouts
	where.Dir, where.Machine = text.Clip(where.Dir, maxPath), text.Clip(where.Machine, maxNote)
	preparing, warning := text.Clip(status.Preparing, maxNote), text.Clip(status.IdleWarning, maxNote)
	changed = a.preparing != preparing || a.idleWarning != warning || a.whereabouts != where
	a.preparing, a.idleWarning, a.whereabouts = preparing, warning, where
	return changed
}

// heldReason says why a cluster has not begun an attempt.
func (a *attempt) heldReason() string {
	where := "for " + a.node.Name
	if a.holding.ID != "" {
		where = slurmJob(a.holding) + " on " + a.node.Name
	}
	return where + ": " + text.Clip(a.holding.Reason, maxNote)
}

func slurmJob(h *exec.Holding) string { return "Slurm job " + text.Clip(h.ID, 40) }
