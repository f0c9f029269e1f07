package state

import (
	"slices"
	"sync"
	"time"

	"hecate/internal/job"
	"hecate/route"
)

const (
	// Tasks that were sent ahead to a node wait for it if it goes down, so their number is bounded.
	maxAheadInPipeline = 256
	maxAheadInArray    = 8192

	sentAheadReason = "it was sent ahead, behind another task of its array"
)

// newPipelineID returns the id of a new pipeline for a unit that the router has placed, or zero if no task may
// follow that unit.
func (d *Dispatcher) newPipelineID(u unit, decision *route.Decision) job.Pipeline {
	if !u.isTask() || u.run.OwnFlags != nil || decision.Executor != route.SSH || len(decision.Cards) > 0 ||
		u.job.Request.Options.IsGang() ||
		u.job.Request.Options.Preemptible || u.job.Request.Files.Checkpoint != "" || len(d.queue.tracked(u.job)) > 0 {
		return 0
	}
	d.lastPipeline = max(d.lastPipeline+1, job.Pipeline(d.now.UnixNano())) // above those of earlier coordinators
	return d.lastPipeline
}

// sendAhead fills the pipelines of every array whose tasks have proved short.
func (d *Dispatcher) sendAhead() {
	for _, e := range d.jobs.arrays {
		p := &e.pipelines
		p.open = slices.DeleteFunc(p.open, func(p *pipeline) bool { return len(p.members) == 0 || d.now.After(p.closesAt) })
		if len(p.pace) == 0 || len(p.open) == 0 || e.State != job.Running || e.held != "" || len(d.queue.tracked(e)) > 0 {
			continue
		}
		if placed := d.fillPipelines(e); placed {
			d.queue.review(e)
		}
	}
}

func (d *Dispatcher) fillPipelines(e *entry) (placed bool) {
	returned, retrying := d.returnedTasks(e)
	open := len(e.pipelines.open)
	share := int((e.Array.Todo.Len() + int64(len(returned)+open-1)) / int64(open))
	rivals := sync.OnceValue(func() map[string]bool { return d.queue.ready.Rivals(e.ID) })
	for _, p := range e.pipelines.open {
		last := p.last()
		n, pace := last.node, e.pipelines.pace[last.node]
		wanted := min(p.room(pace, open), share)
		if wanted <= 0 {
			continue
		}
		// A task with a time limit may have been backfilled because of that limit, so no other may extend it.
		contested := retrying || rivals()[n.Name] || len(n.others) > 0
		if contested && (p.filled || last.Time > 0) || !d.stillFits(e, last) {
			continue
		}
		p.filled = true
		for ; wanted > 0 && len(returned)+len(e.Array.Todo) > 0; wanted-- {
			var u unit
			if len(returned) > 0 {
				u, returned = returned[0], returned[1:]
			} else {
				u = e.firstToDo()
			}
			d.sendBehind(last, u, 2*(n.lead()+pace))
			placed = true
		}
	}
	return placed
}

// room returns how many more tasks a pipeline should get. pace is one task's run time, and open is the number of
// open pipelines that its array has.
func (p *pipeline) room(pace time.Duration, open int) int {
	last := p.last()
	n := last.node
	if pace == 0 || pace > 4*n.lead() || n.streak.complete() || last.revoking {
		return 0
	}
	ahead := min(int(n.lead()/pace)+1, maxAheadInPipeline, maxAheadInArray/open+1)
	return ahead + 1 - len(p.members)
}

// returnedTasks lists, in order, the tasks that a node has given back. retrying is set if another task waits to
// be retried, which the router must place.
func (d *Dispatcher) returnedTasks(e *entry) (returned []unit, retrying bool) {
	if len(e.tasks) == len(e.attempts) {
		return nil, false
	}
	for _, u := range e.activeTasks() {
		switch {
		case u.run.State != job.Queued || u.attempt() != nil || d.now.Before(u.run.NotBefore):
		case len(u.run.Earlier) == 0 && u.run.OwnFlags == nil:
			returned = append(returned, u)
		default:
			retrying = true
		}
	}
	return returned, retrying
}

// stillFits reports whether the router would give the array's next task this attempt's claim, if that were free.
func (d *Dispatcher) stillFits(e *entry, a *attempt) bool {
	j, n := e.whole().routable(), a.node.routable(d.shared)
	n.SlotsUsed -= a.Slots
	if n.FreeMemory != nil {
		*n.FreeMemory += a.Memory
	}
	decision := route.Decide(route.Swarm{Table: d.table, Nodes: []route.Node{n}}, j)
	sameClaim := j.SlotsOn(*n.Slots) == a.Slots && limitsOf(e.Request) == a.Limits &&
		len(decision.Cards)+len(j.Ports) == 0 && !j.Preemptible
	return !a.node.leaving && decision.Action == route.Run && decision.Executor == a.Executor && sameClaim
}

// sendBehind places a task in the pipeline of an earlier attempt. The node gives it back after turnTimeout.
func (d *Dispatcher) sendBehind(before *attempt, u unit, turnTimeout time.Duration) {
	placement := before.Placement
	placement.Ref, placement.Attempt = u.ref(), u.run.Attempt
	placement.TurnTimeout, placement.Cancel, placement.Requeue = turnTimeout, false, false
	fromTodo := u.job.tasks[u.task] == nil
	d.assign(u, &attempt{node: before.node, Placement: placement}, sentAheadReason)
	if fromTodo { // skip the task's row: a restart rebuilds it from the placement
		delete(d.effects.pending.tasks, u.ref())
	}
}
