package state

import (
	"time"

	"hecate/internal/job"
	"hecate/route"
)

// keepJobs is how long a finished job is remembered.
const keepJobs = 30 * 24 * time.Hour

func (q *Queue) reject(e *entry, d *route.Decision) {
	q.effects.saveDecision(e, d)
	q.stop(e.whole(), job.Rejected, d.Summary())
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
	if e.Request.TasksApart() && e.hasUnendedTasks() {
		q.files.collect(e)
	}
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

// ForgetOld forgets those of some jobs that have expired. The state does that by itself unless they are archived.
func (q *Queue) ForgetOld(ids []job.ID) {
	var candidates []*entry
	for _, id := range ids {
		if e := q.jobs.get(id); e != nil && e.Archived {
			candidates = append(candidates, e)
		}
	}
	q.forgetOld(candidates)
}

// forgetOld forgets the candidates that ended over keepJobs ago, unless a node still holds results for them.
func (q *Queue) forgetOld(candidates []*entry) {
	var old []*entry
	for _, e := range candidates {
		if e.State.Ended() && len(e.attempts) == 0 && q.now.Sub(e.Ended) > keepJobs && !q.files.stillOwed(e) {
			old = append(old, e)
		}
	}
	q.forget(old...)
}

func (q *Queue) forget(gone ...*entry) {
	for _, e := range gone {
		q.files.forget(e)
		q.unfollow(e)
		delete(q.dependents, e.ID)
		q.ready.Remove(e.ID)
	}
	q.jobs.remove(gone)
}
