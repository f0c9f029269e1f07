package state

import (
	"time"

	"hecate/internal/files/retention"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/text"
	"hecate/route"
)

// progress takes an agent's report on one attempt.
func (d *Dispatcher) progress(n *node, status agentapi.Status) {
	a := n.attempts[status.Key]
	if a != nil && a.Phase == job.Offered && a.TurnTimeout == 0 && a.order > 0 {
		n.lag += (min(d.now.Sub(a.Placed)-status.Elapsed, maxLead) - n.lag) / 2
	}
	if a == nil || !a.sent {
		d.disown(n, status)
		return
	}
	if a.describe(status) {
		d.effects.showJob(a.Job)
	}
	d.files.announced(a, status)
	if status.GivesWay != "" {
		d.preempt(a, text.Clip(status.GivesWay, 40))
	}
	switch pulling := d.files.pull(a); {
	case status.Phase == job.Finished && status.Result != nil && pulling:
		a.saving.final = new(status)
		if u, ok := a.unit(); ok && a.Gang > 0 { // another part's failure may follow from this one, and must not pass it
			d.weigh(u, a, resultOf(status), status)
		}
		d.effects.showJob(a.Job)
	case status.Phase == job.Finished && status.Result != nil:
		d.finish(a, status)
	case a.Phase.Begun(): // a repeat
	case status.Phase == job.Declined:
		d.declined(a, status)
	case status.Phase == job.Revoked:
		if a.pipeline != nil { // it is stuck or failing, so it gets no more tasks
			a.pipeline.closesAt = time.Time{}
		}
		d.unplace(a)
	case status.Phase.Begun():
		d.begin(a, status)
	default:
		a.Phase, a.holding, a.startsAt = status.Phase, status.Holding, d.estimatedStart(status)
		if status.Wants {
			d.files.supply(a)
		}
		d.advance(a, status)
		d.effects.showJob(a.Job)
	}
}

// Pulled answers a Pull. An attempt that has ended meanwhile is finished once its last copy is here.
func (d *Dispatcher) Pulled(p Pull, err error) {
	n := d.nodes.get(p.Node)
	if n == nil || n.attempts[p.Key] == nil {
		return
	}
	a := n.attempts[p.Key]
	d.files.pulled(a, p, err)
	if !d.files.pull(a) && a.saving.final != nil {
		d.finish(a, *a.saving.final)
	}
}

// disown deals with an attempt that the node has and the store does not. Either its result has been committed
// before, or it was given up as lost.
func (d *Dispatcher) disown(n *node, status agentapi.Status) {
	switch status.Phase {
	case job.Finished:
		d.effects.releaseAfterCommit(n, status.Key)
	case job.Declined, job.Revoked:
	default:
		order := d.effects.order(n)
		order.Cancel = append(order.Cancel, status.Key)
	}
}

func (d *Dispatcher) declined(a *attempt, status agentapi.Status) {
	n := a.node
	if status.NoRoom == nil {
		n.declined = text.Clip(status.Reason, maxNote)
	} else {
		n.shortage = shortage{NoRoom: *status.NoRoom, job: a.Job, at: d.now}
		if u, ok := a.unit(); ok && status.NoRoom.Free >= retention.Floor {
			n.shortage.bulk = bulkOf(u.job.Request.Files)
		}
		d.effects.showNode(n)
	}
	d.unplace(a)
}

// begin records that an attempt's command started status.Elapsed ago.
func (d *Dispatcher) begin(a *attempt, status agentapi.Status) {
	a.Phase = job.Started
	d.effects.saveAttempt(a)
	d.served = d.served || a.node.isShared()
	u, ok := a.unit()
	if !ok {
		return
	}
	run, e := u.run, u.job
	if a.Gang > 0 && u.started() {
		d.files.addPlace(e, a, false)
		return
	}
	// The time from the placement to the start is travel, except for any wait in a pipeline or a cluster's queue.
	untilStart := max(0, d.now.Sub(a.Placed)-status.Elapsed)
	waitedThere := min(max(0, status.Waited), untilStart)
	if a.Executor == route.Slurm {
		waitedThere = max(0, untilStart-status.Staging)
	}
	run.Started = a.Placed.Add(untilStart)
	run.Wait = max(0, a.Placed.Sub(run.Queued)) + waitedThere
	run.Travel = untilStart - waitedThere
	if run.State == job.Queued {
		run.State = job.Running
	}
	if h := status.Holding; h != nil && h.ID != "" && run.State == job.Running {
		run.Reason = reasonOnCluster(a, h, run.Reason)
	}
	if e.State == job.Queued { // an array is running from its first task on
		e.State, e.Started, e.Wait, e.Travel = job.Running, run.Started, run.Wait, run.Travel
	}
	d.files.addPlace(e, a, false)
	d.jobs.saveUnit(u)
}
