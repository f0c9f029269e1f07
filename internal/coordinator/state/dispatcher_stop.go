package state

import (
	"hecate/internal/job"
)

// kill ends an attempt, now or when its node returns.
func (d *Dispatcher) kill(a *attempt) {
	if !a.sent {
		d.unplace(a)
		return
	}
	a.Cancel = true
	d.effects.saveAttempt(a)
	d.sendStop(a)
}

// revoke takes back an attempt that has not begun. The unit moves elsewhere only once the node has confirmed that.
func (d *Dispatcher) revoke(a *attempt) {
	if !a.sent {
		d.unplace(a)
	} else if !a.Phase.Begun() {
		a.revoking = true
		d.sendStop(a)
	}
}

// sendStop tells an attempt's node if the attempt has been cancelled or revoked.
func (d *Dispatcher) sendStop(a *attempt) {
	if a.Cancel {
		order := d.effects.order(a.node)
		order.Cancel = append(order.Cancel, a.Key)
	} else if a.revoking {
		order := d.effects.order(a.node)
		order.Revoke = append(order.Revoke, a.Key)
	}
}

// setDrained stops or resumes placements on a node. Draining revokes the attempts that have not begun there.
func (d *Dispatcher) setDrained(n *node, drained bool, reason string) {
	n.Drained, n.DrainReason = drained, reason
	if drained {
		for _, a := range n.sortedAttempts() {
			d.revoke(a)
		}
	}
	d.effects.saveNode(n)
	d.effects.needPlan(atOnce)
}

// unplace undoes a placement that is known never to have begun.
func (d *Dispatcher) unplace(a *attempt) {
	u, ok := a.unit()
	d.untrack(a)
	if !ok {
		return
	}
	u.run.Node, u.run.NodeID, u.run.Executor = "", "", ""
	if u.run.State == job.Queued {
		u.run.Reason = ""
	}
	d.attemptGone(u)
}

// attemptGone follows the end of an attempt that does not itself end its unit.
func (d *Dispatcher) attemptGone(u unit) {
	d.jobs.retire(u)
	d.queue.review(u.job)
	d.files.collect(u.job)
	if u.job.State.Ended() {
		d.queue.reviewDependents(u.job)
	}
}

// abandon gives up on all of a node's attempts. They are not retried, since they may still be running.
func (d *Dispatcher) abandon(n *node, why string) {
	for _, a := range n.sortedAttempts() {
		if a.sent {
			d.lose(a, why)
		} else {
			d.unplace(a)
		}
	}
}

func (d *Dispatcher) lose(a *attempt, why string) {
	u, ok := a.unit()
	d.untrack(a)
	switch {
	case !ok:
	case u.ended():
		d.attemptGone(u)
	default:
		d.queue.end(u, job.Lost, why)
	}
}
