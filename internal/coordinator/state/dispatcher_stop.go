package state

import (
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
)

// eachPart acts on all the parts of an attempt. Those that have not been offered are unplaced instead.
func (d *Dispatcher) eachPart(a *attempt, act func(part *attempt)) {
	parts := a.parts()
	for _, part := range parts {
		if part.sent {
			act(part)
		}
	}
	for _, part := range parts {
		if !part.sent && !part.gone {
			d.unplace(part)
		}
	}
}

// kill ends an attempt, now or when its node returns.
func (d *Dispatcher) kill(a *attempt) {
	d.eachPart(a, func(a *attempt) {
		a.Cancel = true
		d.effects.saveAttempt(a)
		d.sendChanges(a)
	})
}

// revoke takes back an attempt that has not begun. The unit moves elsewhere only once the node has confirmed that.
func (d *Dispatcher) revoke(a *attempt) {
	d.eachPart(a, func(a *attempt) {
		if !a.Phase.Begun() && !a.MayStart {
			a.revoking = true
			d.sendChanges(a)
		}
	})
}

// sendChanges tells an attempt's node what has been decided about the attempt since it was offered.
func (d *Dispatcher) sendChanges(a *attempt) {
	if !a.Cancel && !a.revoking && !a.Retimed && a.GivesWay == "" {
		return
	}
	order := d.effects.order(a.node)
	if a.Cancel {
		order.Cancel = append(order.Cancel, a.Key)
		return
	}
	if a.revoking || a.GivesWay != "" && !a.Phase.Begun() && !a.MayStart {
		order.Revoke = append(order.Revoke, a.Key)
	}
	if a.Retimed || a.GivesWay != "" {
		order.Adjust = append(order.Adjust, agentapi.Adjustment{Key: a.Key, Preempt: a.GivesWay != "", Time: a.Time})
	}
}

// retime gives an attempt a new time limit.
func (d *Dispatcher) retime(a *attempt, limit time.Duration) {
	for _, part := range a.parts() {
		part.Time, part.Retimed = limit, part.sent
		d.effects.saveAttempt(part)
		d.sendChanges(part)
	}
	d.effects.needPlan(atOnce)
}

func (d *Dispatcher) signal(a *attempt, signal job.Signal) {
	order := d.effects.order(a.node)
	order.Signals = append(order.Signals, agentapi.Signalling{Key: a.Key, Signal: signal})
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

// unplace undoes a placement that is known never to have begun. The other parts of a gang go with it.
func (d *Dispatcher) unplace(a *attempt) {
	u, ok := a.unit()
	d.untrack(a)
	switch {
	case !ok:
	case a.MayStart: // the other parts may have begun
		d.partEnded(u, a, exec.Result{Ending: exec.Lost, Note: "its node gave it up as the job started"}, agentapi.Status{})
	case u.run.Outcome != nil:
		d.concludeGang(u, a)
	case u.attempt() != nil:
		d.revoke(u.attempt())
	default:
		u.run.Node, u.run.NodeID, u.run.Executor, u.run.Parts = "", "", "", nil
		if u.run.State == job.Queued {
			u.run.Reason = ""
		}
		d.attemptGone(u)
	}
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

// abandon gives up on all of a node's attempts. They may still be running, so only --failover starts them again.
func (d *Dispatcher) abandon(n *node, why string) {
	for _, a := range n.sortedAttempts() {
		if a.sent && (a.Gang == 0 || a.MayStart) {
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
	case a.Gang > 0:
		d.partEnded(u, a, exec.Result{Ending: exec.Lost, Note: why}, agentapi.Status{})
	case u.ended():
		d.attemptGone(u)
	case u.mayFailOver():
		d.queue.failOver(u, why)
	default:
		d.queue.end(u, job.Lost, why)
	}
}
