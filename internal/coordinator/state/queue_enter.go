package state

import (
	"hecate/internal/coordinator/scheduler"
	"hecate/route"
)

// preview returns what would become of a draft if it joined the queue, and where it would stand if it had to wait.
func (q *Queue) preview(e *entry, w scheduler.World) (route.Decision, scheduler.Standing) {
	candidate := scheduler.Entry{ID: e.ID, Job: q.routable(e.whole()), Count: 1}
	d, standing := q.ready.Preview(w, candidate, e.Request.Options.MaxWait > 0)
	if d.Action == route.Reject {
		return d, standing
	}
	if parent, why := q.doomedBy(e); parent != nil {
		return route.Decision{Action: route.Reject, Basis: d.Basis, Type: d.Type, Why: why}, scheduler.Standing{}
	}
	if held := q.holdReason(e); held != "" {
		return route.Decision{Action: route.Queue, Basis: d.Basis, Type: d.Type, Why: held}, scheduler.Standing{}
	}
	return d, standing
}

// enter takes a job that has just been submitted or retried, with the decision that preview gave.
func (q *Queue) enter(e *entry, d *route.Decision) {
	q.followParents(e)
	q.jobs.save(e)
	if d.Action != route.Reject {
		q.review(e)
		return
	}
	if parent, _ := q.doomedBy(e); parent == nil {
		q.reject(e, d)
		return
	}
	q.review(e) // which cancels it, so that a retry of the parent revives it
	q.effects.saveDecision(e, d)
}
