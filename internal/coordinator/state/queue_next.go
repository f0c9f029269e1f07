package state

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"hecate/internal/job"
	"hecate/internal/render/units"
	"hecate/route"
)

// next returns the unit that a job would start next, and how many such units may start now.
func (q *Queue) next(e *entry) (unit, int) {
	if !e.isArray() {
		return e.whole(), 1 - len(e.attempts)
	}
	room := math.MaxInt32
	if e.Request.Limit > 0 && (e.limitedBy == "" || len(e.attempts) == 0) {
		room = e.Request.Limit - e.concurrentAttempts()
	}
	if u, ok := q.nextRequeued(e); ok {
		return u, min(room, 1)
	}
	if len(e.Array.Todo) == 0 {
		return unit{}, 0
	}
	if parents := q.tracked(e); len(parents) > 0 {
		first, count := e.matched(parents)
		return e.unstartedTask(first), min(room, count)
	}
	return e.firstToDo(), int(min(int64(room), e.Array.Todo.Len()))
}

// nextRequeued returns the first active task that is ready to start again. Tasks with their own flags come after
// all others, since one that must wait would hold the others up.
func (q *Queue) nextRequeued(e *entry) (first unit, ok bool) {
	if len(e.tasks) == len(e.attempts) {
		return unit{}, false
	}
	for task, run := range e.tasks {
		switch {
		case run.State != job.Queued || e.attempts[task] != nil:
		case q.now.Before(run.NotBefore):
			q.reviewAt(e, run.NotBefore)
		case run.OwnFlags != nil && len(e.Array.Todo) > 0:
		case !ok || startsBefore(e.task(task, run), first):
			first, ok = e.task(task, run), true
		}
	}
	return first, ok
}

func startsBefore(a, b unit) bool {
	if aOwn, bOwn := a.run.OwnFlags != nil, b.run.OwnFlags != nil; aOwn != bOwn {
		return bOwn
	}
	return a.task < b.task
}

// routable returns a waiting unit as the router should see it now.
func (q *Queue) routable(u unit) route.Job {
	e, j := u.job, u.routable()
	j.Overdue = q.overdue(e)
	for _, ancestor := range q.jobs.runningAncestors(e) {
		j.Beside = append(j.Beside, ancestor.node.Name)
	}
	if j.Sensitive {
		j.Impossible = cmp.Or(j.Impossible, q.whyNoSensitive(e.Request))
	}
	if e.limitedBy != "" && len(e.attempts) > 0 {
		j.Node = e.limitedBy
	} else {
		e.limitedBy = ""
	}
	// Avoid the nodes where the same work keeps failing. Only a try elsewhere shows whether the node is at fault.
	for _, n := range q.nodes.all() {
		if n.streak.complete() && n.streak.last().work == e.work() && !slices.Contains(j.Failed, n.Name) {
			j.Failed = append(j.Failed, n.Name)
		}
	}
	return j
}

// overdue lists the nodes whose burst_after a job has waited for, and sets an alarm for the others.
func (q *Queue) overdue(e *entry) (names []string) {
	for _, name := range q.bursts {
		if at := e.Queued.Add(q.table.Nodes[name].BurstAfter); q.now.Before(at) {
			q.reviewAt(e, at)
		} else {
			names = append(names, name)
		}
	}
	return names
}

// decision returns why a job in the ready queue waits, as of the last plan. It is nil for any other job.
func (q *Queue) decision(id job.ID) *route.Decision { return q.ready.Decision(id) }

// waitReason says why a queued unit has not started. cause is the same without what the unit waits until.
func (q *Queue) waitReason(u unit) (reason, cause string) {
	a, d := u.attempt(), q.decision(u.job.ID)
	switch {
	case a != nil && a.node.link() == route.Down:
		cause = "may have started on " + a.node.Name + ", which is down"
		return cause + "; " + u.afterUnansweredOffer(a.node), cause
	case a != nil && a.Gang > 1:
		reason = a.gangReason()
	case a != nil:
		reason = a.waitReason()
	case !u.isTask() && u.job.firstHeld() != nil:
		reason = u.job.firstHeld().heldReason()
	case u.run.NotBefore.After(q.now):
		reason = u.run.Reason
	case u.job.held != "":
		reason = u.job.held
	case d != nil:
		return d.Why, d.Cause
	case len(u.job.attempts) > 0:
		reason = "waits its turn"
	default:
		reason = "waiting to be routed"
	}
	return reason, reason
}

// afterUnansweredOffer says what becomes of a unit whose node went down without saying whether it had begun.
func (u unit) afterUnansweredOffer(n *node) string {
	if options := u.request().Options; u.mayFailOver() && options.Node == "" && n.silence < options.Failover {
		return "it starts again elsewhere after " + units.Duration(options.Failover) + " of silence"
	}
	return fmt.Sprintf("it waits for %s, so that it cannot run twice; to run it elsewhere all the same, "+
		"`hecate cancel %s` and `hecate retry %[2]s`", n.Name, u.ref())
}
