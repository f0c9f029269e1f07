package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hecate/internal/coordinator/scheduler"
	"hecate/internal/job"
	"hecate/internal/render/units"
)

// Queue decides which jobs are ready to be routed, and ends jobs. It follows dependencies, max_wait and retries.
type Queue struct {
	*shared
	effects *Effects
	nodes   *Nodes
	jobs    *Jobs
	files   *Files

	attempts attemptStopper
	meter    arrivalMeter
	// onConcluded is called once a job has ended and its results are in.
	onConcluded func(*entry)

	// ready holds the jobs that wait only for a node.
	ready  *scheduler.Queue
	alarms alarms
	// dependents has, for each job, the jobs in memory that come after it.
	dependents map[job.ID]map[job.ID]bool
	// unreviewed holds the arrays with a task that has ended since the last call of reviewArrays.
	unreviewed map[*entry]bool
}

// attemptStopper is what the queue needs of the Dispatcher.
type attemptStopper interface {
	// kill ends an attempt, now or when its node returns.
	kill(*attempt)
	// revoke takes an attempt back from its node, unless it has begun.
	revoke(*attempt)
	// signal sends a signal to an attempt on a connected node, at most once.
	signal(*attempt, job.Signal)
	// retime gives an attempt a new time limit.
	retime(*attempt, time.Duration)
}

// arrivalMeter counts the work that enters the queue, and the work that leaves it without having run.
type arrivalMeter interface {
	arrived(unit)
	refused(unit)
	stopped(unit, job.State)
}

// restore takes up a job that was loaded from the store.
func (q *Queue) restore(e *entry) {
	q.followParents(e)
	if len(e.Array.Unsuccessful) > 0 && e.Array.Stopped == "" && e.State != job.Cancelled {
		e.Array.TaskReason = true // version 1.0 did not store this
	}
	q.chargeUnsaved(e)
}

// chargeUnsaved charges a job's account for the work that the saved usage lacks. Version 1.0 saved none.
func (q *Queue) chargeUnsaved(e *entry) {
	if e.Result == nil {
		return
	}
	options, work := e.Request.Options, max(e.Result.Work, e.Array.Work)
	if savedAt := q.effects.meta.UsageAt; !savedAt.IsZero() {
		work = min(work, e.Ended.Sub(savedAt))
	}
	if work > 0 {
		q.ready.ChargePast(options.Account, options.Slots(), work, cmp.Or(e.Ended, q.now), q.now)
	}
}

// saveUsage saves the accounts' use of the swarm, if they have been charged since it was last saved. A restart could
// not work that out from archived jobs.
func (q *Queue) saveUsage() {
	if usage, changed := q.ready.TakeUsage(q.now); changed {
		meta := q.effects.editMeta()
		meta.Usage, meta.UsageAt = usage, q.now
	}
}

// review puts a job in the ready queue or takes it out, according to its state, its dependencies and the time.
// It may end the job.
func (q *Queue) review(e *entry) {
	wasHeld := e.held != ""
	e.held = ""
	if !e.mayStart() {
		q.ready.Remove(e.ID)
		return
	}
	if parent, why := q.doomedBy(e); parent != nil {
		q.stop(e.whole(), job.Cancelled, why)
		e.CancelledBy = parent.ID
		return
	}
	q.effects.showJob(e.ID)
	e.held = q.holdReason(e)
	if e.held == "" && e.State == job.Queued {
		q.beginWaiting(e, wasHeld)
	} else if e.State == job.Running {
		q.skipUnmatched(e)
	}
	if e.State.Ended() {
		return
	}
	if u, count := q.next(e); e.held == "" && count > 0 {
		q.ready.Put(scheduler.Entry{ID: e.ID, Job: q.routable(u), Count: count})
		q.effects.needPlan(atOnce)
	} else {
		q.ready.Remove(e.ID)
	}
}

// beginWaiting is for a queued job that nothing holds back. It ends the job if that has nothing left to run, or
// has waited too long.
func (q *Queue) beginWaiting(e *entry, wasHeld bool) {
	if wasHeld { // its wait for a node starts now
		e.FirstQueued, e.Queued = e.whole().arrivedAt(), q.now
		q.jobs.save(e)
	}
	if q.skipUnmatched(e); !e.State.Ended() {
		q.expire(e)
	}
}

// reviewAt has a job reviewed at a later time.
func (q *Queue) reviewAt(e *entry, at time.Time) {
	if e.listed {
		q.alarms.set(at, e.ID)
	}
}

func (q *Queue) ringAlarms() { q.alarms.ring(q.now, q.reviewID) }

func (q *Queue) reviewID(id job.ID) {
	if e := q.jobs.get(id); e != nil {
		q.review(e)
	}
}

// reviewArrays reviews each array once, however many of its tasks have ended.
func (q *Queue) reviewArrays() {
	for e := range q.unreviewed {
		q.review(e)
		q.reviewDependents(e)
	}
	clear(q.unreviewed)
}

// holdReason says what a job must wait for before it is routed, or returns "". It starts any I/O that this needs.
func (q *Queue) holdReason(e *entry) string {
	if e.Request.Options.Hold {
		return "held; `hecate release " + e.ID.String() + "` lets it start"
	}
	if begin := e.Request.Options.Begin.From(e.Submitted); q.now.Before(begin) {
		q.reviewAt(e, begin)
		return "waits until " + begin.Local().Format("Jan 2 15:04:05 MST") + ", as --begin says"
	}
	if awaited := cmp.Or(q.awaitedParent(e), q.awaitedMatch(e)); awaited != "" {
		return awaited
	}
	if awaited := q.files.awaitedResults(e); awaited != "" {
		return awaited
	}
	if q.files.awaitsVetting(e) {
		return "its files are being checked against the sensitive paths"
	}
	if q.now.Before(e.NotBefore) {
		q.reviewAt(e, e.NotBefore)
		return e.Reason
	}
	return ""
}

// expire ends a queued job that is past its max_wait, or sets an alarm for that time.
func (q *Queue) expire(e *entry) {
	limit := e.Request.Options.MaxWait
	if limit == 0 || e.Retried > 0 || e.Interrupted { // those have started once
		return
	}
	if deadline := e.Queued.Add(limit); q.now.Before(deadline) {
		q.reviewAt(e, deadline)
		return
	}
	for _, a := range e.attempts {
		if a.node.connected && a.holding == nil { // it is starting, and expires only if the node gives it back
			q.reviewAt(e, q.now.Add(time.Second))
			return
		}
	}
	_, cause := q.waitReason(e.whole())
	q.stop(e.whole(), job.Expired, "it did not start within its max_wait of "+units.Duration(limit)+": "+cause)
}

// reresolve applies the table to a job that has work left to start. A job whose type has been deleted keeps its
// options, and a job that has been sensitive stays so.
func (q *Queue) reresolve(e *entry) {
	request := *e.Request
	if options, err := q.table.Resolve(request.Type, request.Flags); err == nil {
		request.Options = options.WithInputsOf(request.Options)
	}
	request.Options.Sensitive = request.Options.Sensitive || e.Request.Options.Sensitive || q.files.sensitive(&request)
	q.jobs.setRequest(e, &request)
	q.followParents(e)
	for _, a := range slices.Collect(maps.Values(e.attempts)) {
		if u, ok := a.unit(); ok && u.request().Options.Sensitive && !a.node.sensitive() {
			q.attempts.revoke(a)
		}
	}
	q.review(e)
}

func (q *Queue) reresolveAll() {
	for _, id := range slices.Sorted(maps.Keys(q.jobs.active)) {
		if e := q.jobs.active[id]; e != nil && e.mayStart() {
			q.reresolve(e)
		}
	}
}
