package state

import (
	"fmt"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/render/units"
)

// The first automatic retry waits firstBackoff, and each later one twice as long, up to maxBackoff.
const (
	firstBackoff = time.Second
	maxBackoff   = 5 * time.Minute
)

// retryLater queues a unit whose attempt has failed, to start again after a back-off.
func (q *Queue) retryLater(u unit, state job.State, how string) {
	node, backoff := u.run.Node, min(firstBackoff<<min(u.run.Retried, 20), maxBackoff)
	q.again(u, state, how, func(next *store.Run) {
		next.Retried++
		next.NotBefore = q.now.Add(backoff)
		next.Reason = fmt.Sprintf("%s on %s; retry %d of %d after %s",
			how, node, next.Retried, u.request().Options.Retries, units.Duration(backoff))
	})
}

// gaveWay queues a unit whose attempt was preempted.
func (q *Queue) gaveWay(u unit, to string) {
	q.again(u, job.Cancelled, "gave way to "+to, func(next *store.Run) { next.Interrupted = true })
}

// failOver queues a unit whose attempt has an unknown fate, and may even be running still.
func (q *Queue) failOver(u unit, why string) {
	q.again(u, job.Lost, why, func(next *store.Run) {
		next.FailedOver++
		next.Interrupted = true
	})
}

// again ends a unit's attempt in a state, and queues the next as prepare leaves it. Unlike a retry by hand, it keeps
// the counts that bound automatic attempts.
func (q *Queue) again(u unit, state job.State, how string, prepare func(next *store.Run)) {
	last := *u.run
	u.run.State, u.run.Reason = state, how // requeue copies these into the list of earlier attempts
	q.requeue(u)
	u.run.Retried, u.run.FailedOver = last.Retried, last.FailedOver
	prepare(u.run)
	q.review(u.job)
	q.files.collect(u.job)
}

// requeue makes a unit that has ended wait for its next attempt.
func (q *Queue) requeue(u unit) {
	e := u.job
	q.files.replaceResults(u)
	if u.isWholeArray() {
		q.jobs.rewind(e)
	}
	e.Notes = nil
	u.addOpenCost(q.now)
	delete(e.attempts, u.task) // an attempt that is still being killed goes on without its job
	*u.run = nextRun(u.run, q.now)
	q.meter.arrived(u)
	q.jobs.saveUnit(u)
	q.dropSuccessors(u)
}
