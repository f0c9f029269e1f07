package state

import (
	"fmt"
	"time"

	"hecate/internal/job"
	"hecate/internal/render/units"
	"hecate/route"
)

const (
	// The first automatic retry waits firstBackoff, and each later one twice as long, up to maxBackoff.
	firstBackoff = time.Second
	maxBackoff   = 5 * time.Minute
	// keepJobs is how long a finished job is remembered.
	keepJobs = 30 * 24 * time.Hour
)

func (q *Queue) reject(e *entry, d *route.Decision) {
	q.effects.saveDecision(e, d)
	q.stop(e.whole(), job.Rejected, d.Explanation())
}

// stop ends a unit by the coordinator's own decision. Any attempt is killed, now or when its node returns.
func (q *Queue) stop(u unit, state job.State, reason string) {
	if d := q.decision(u.job.ID); d != nil && state != job.Rejected && u.job.State == job.Queued {
		q.effects.saveDecision(u.job, d) // why it was waiting
	}
	q.meter.stopped(u, state)
	if u.isTask() {
		q.jobs.activate(u)
	} else if u.job.isArray() {
		q.stopTasks(u.job, state, reason)
	}
	q.end(u, state, reason)
	if a := u.attempt(); a != nil {
		q.attempts.kill(a)
	}
}

func (q *Queue) stopTasks(e *entry, state job.State, reason string) {
	e.stopping = true
	defer func() { e.stopping = false }()
	array := &e.Array
	*array.Count(state) += array.Todo.Len()
	array.Stopped, array.Skipped, array.Todo = state, array.Skipped.Union(array.Todo), nil
	for _, u := range e.activeTasks() {
		if !u.ended() {
			q.stop(u, state, reason)
		}
	}
}

// end records how a unit ended. The last task of an array ends the array too.
func (q *Queue) end(u unit, state job.State, reason string) {
	if !u.isTask() && reason != u.run.Reason {
		u.job.Array.TaskReason = false
	}
	u.run.State, u.run.Reason, u.run.Ended = state, reason, q.now
	q.jobs.saveUnit(u)
	if u.isTask() {
		q.taskEnded(u)
	} else {
		q.jobEnded(u.job)
	}
}

func (q *Queue) taskEnded(u unit) {
	e := u.job
	e.countEnding(u, q.now)
	q.jobs.retire(u)
	switch {
	case e.stopping:
	case e.hasUnendedTasks():
		insert(&q.unreviewed, e)
	default:
		q.end(e.whole(), e.finalState(), e.Reason)
	}
}

func (q *Queue) jobEnded(e *entry) {
	e.held = ""
	if e.isArray() && !e.Started.IsZero() {
		e.totals().Work = q.now.Sub(e.Started)
	}
	q.ready.Remove(e.ID)
	q.effects.needPlan(atOnce)
	closing := e.closing() // if so, Files concludes it, perhaps within collect
	q.files.collect(e)
	if !closing {
		q.conclude(e)
	}
}

// conclude is called once a job has ended and its results are in.
func (q *Queue) conclude(e *entry) {
	q.onConcluded(e)
	q.reviewDependents(e)
	for _, descendant := range q.jobs.descendantsOf(e.ID.Ref()) { // they no longer pass reservations on its node
		if descendant.waits() {
			q.review(descendant)
		} else if descendant.unclaimed() { // its results may have lost their recipient
			q.effects.showJob(descendant.ID)
		}
	}
}

// retryLater queues a unit whose attempt has failed, to start again after a back-off.
func (q *Queue) retryLater(u unit, state job.State, how string) {
	retried, node := u.run.Retried, u.run.Node
	backoff := min(firstBackoff<<min(retried, 20), maxBackoff)
	u.run.State, u.run.Reason = state, how // requeue copies these into the list of earlier attempts
	q.requeue(u)
	u.run.Retried, u.run.NotBefore = retried+1, q.now.Add(backoff)
	u.run.Reason = fmt.Sprintf("%s on %s; retry %d of %d after %s",
		how, node, u.run.Retried, u.request().Options.Retries, units.Duration(backoff))
	q.review(u.job)
	q.files.collect(u.job)
}

// requeue makes a unit that has ended wait for its next attempt.
func (q *Queue) requeue(u unit) {
	e := u.job
	if u.isWholeArray() {
		q.jobs.rewind(e)
	} else if !u.isTask() {
		q.files.settleAll(e) // the next attempt's results replace these
	}
	e.Notes = nil
	delete(e.attempts, u.task) // an attempt that is still being killed goes on without its job
	*u.run = nextRun(u.run, q.now)
	q.meter.arrived(u)
	q.jobs.saveUnit(u)
	q.dropSuccessors(u)
}

// forgetOldJobs forgets the jobs that ended over keepJobs ago, unless a node still holds results for them.
func (q *Queue) forgetOldJobs() {
	var old []*entry
	for _, id := range q.jobs.order {
		e := q.jobs.get(id)
		if e.State.Ended() && len(e.attempts) == 0 && q.now.Sub(e.Ended) > keepJobs && !q.files.stillOwed(e) {
			old = append(old, e)
		}
	}
	q.forget(old...)
}

func (q *Queue) forget(gone ...*entry) {
	for _, e := range gone {
		q.files.forget(e)
		delete(q.dependents, e.ID)
		q.ready.Remove(e.ID)
	}
	q.jobs.remove(gone)
}
