package state

import (
	"slices"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/route"
)

// lazyPlan is how often the queue is planned for changes that stream in, such as load.
const lazyPlan = 250 * time.Millisecond

// Dispatcher places the queue's ready jobs on nodes, and follows each attempt to its end.
type Dispatcher struct {
	*shared
	effects *Effects
	nodes   *Nodes
	jobs    *Jobs
	files   *Files
	queue   *Queue

	meter     slotMeter
	observers []attemptObserver
	starter   interface{ startForWork(nodes []string) }
	// history holds recent work times by type and node. Stats keeps it up to date.
	history map[string]map[string]route.Runs

	plannedAt    time.Time
	standings    standings
	placements   int64
	lastPipeline job.Pipeline
	// served is set once a job has begun on a shared node, until the user neither runs nor waits for any.
	served bool
}

// slotMeter counts the slots in use.
type slotMeter interface {
	// slotsTaken is called with a negative number when slots are freed.
	slotsTaken(a *attempt, slots int)
}

// attemptObserver is told of each attempt that reaches its own end, before the unit is ended or retried.
type attemptObserver interface {
	attemptEnded(ending)
}

// dispatch starts whatever can start.
func (d *Dispatcher) dispatch() {
	d.queue.reviewArrays()
	d.planWhileNeeded()
	d.sendAhead()
	d.planWhileNeeded()
	d.publishDemands()
}

func (d *Dispatcher) planWhileNeeded() {
	fx := d.effects
	for fx.replan == atOnce || fx.replan == soon && d.now.Sub(d.plannedAt) >= lazyPlan {
		fx.replan, d.plannedAt = notNeeded, d.now
		d.nodes.updateTiers()
		d.plan()
	}
}

// nextPlan returns when a plan that has been put off is due, or the zero time.
func (d *Dispatcher) nextPlan() time.Time {
	if d.effects.replan != soon {
		return time.Time{}
	}
	return d.plannedAt.Add(lazyPlan)
}

// plan places every job that can start, and rejects those that never can.
func (d *Dispatcher) plan() {
	if d.queue.ready.Len() == 0 {
		return
	}
	d.effects.showQueue()
	d.standings.stale = true
	arrays := map[*entry]bool{}
	for _, outcome := range d.queue.ready.Plan(d.world()) {
		e, decision := d.jobs.get(outcome.ID), outcome.Decision
		if !e.mayStart() { // an earlier outcome has ended it
			continue
		}
		if len(outcome.Victims) > 0 {
			d.preemptFor(e, outcome)
			continue
		}
		u, count := d.queue.next(e)
		switch {
		case decision.Action == route.Run && count > 0:
			d.place(u, decision)
			if e.isArray() {
				arrays[e] = true
			}
		case decision.Action == route.Run:
		case count > 0 && u.run.OwnFlags != nil: // only this task's own flags are at fault
			d.queue.stop(u, job.Rejected, decision.Summary())
			d.queue.review(e)
		case e.State == job.Running && len(e.attempts) > 0: // the array is reviewed again as each of those ends
			e.held = "its other tasks will be rejected once these have ended: " + decision.Summary()
			d.effects.showJob(e.ID)
		default:
			d.queue.reject(e, decision)
		}
	}
	d.starter.startForWork(d.queue.ready.TakeStarts())
	// Review the arrays again: more tasks may be able to start, or handOver may have changed the request.
	for e := range arrays {
		if d.queue.decision(e.ID) == nil || e.Request.Files.Travels {
			d.queue.review(e)
		}
	}
}

// place gives a unit the nodes that the router chose. The offers are sent once the placements are on disk.
func (d *Dispatcher) place(u unit, decision *route.Decision) {
	e, options, why, parts := u.job, u.request().Options, decision.Summary(), decision.AllParts()
	u.run.Parts = nil
	for rank, part := range parts {
		n := d.nodes.get(part.Node)
		placement := store.Placement{
			Key: u.key(d.storeID, u.run.Attempt),
			Claim: job.Claim{
				Slots: options.Slots(), Cards: part.Cards, VRAM: options.VRAM, Ports: job.FixedPorts(options.Ports),
				Limits: limitsOf(u.request()),
			},
			Sharing: job.Sharing{Pipeline: d.newPipelineID(u, decision)},
			NodeID:  n.ID, Executor: part.Executor, Account: options.Account,
			Adjustable: !n.isCluster() && slices.Contains(n.capabilities, string(agentapi.Adjusts)),
		}
		if n.isCluster() {
			d.handOver(e, n, decision)
			placement.Basis, placement.Why = decision.Basis, why
		} else if placement.Slots = options.SlotsOn(*n.slots()); options.IsGang() {
			placement.Gang, placement.Rank = len(parts), rank
			u.run.Parts = append(u.run.Parts, job.Part{Node: n.Name, NodeID: n.ID, Slots: placement.Slots})
		}
		d.assign(u, &attempt{node: n, Placement: placement}, why)
	}
	if !u.isTask() || e.Started.IsZero() && len(e.attempts) == 1 {
		d.effects.saveDecision(e, decision)
	}
}

// limitsOf returns what the keeper enforces for a request. As in Slurm, a batch script's own shell is warned only
// if it asks for that with B:.
func limitsOf(r *jobspec.Request) job.Limits {
	limits := r.Options.Limits()
	if limits.Warning.Signal != "" && limits.Warning.To == job.Everyone && batchScript(r) != nil {
		limits.Warning.To = job.Children
	}
	return limits
}

// assign makes an attempt the unit's current one.
func (d *Dispatcher) assign(u unit, a *attempt, reason string) {
	e := u.job
	if u.isTask() {
		d.jobs.activate(u)
		e.Array.Attempts = max(e.Array.Attempts, u.run.Attempt)
	}
	d.placements++
	a.entry, a.order = e, d.placements
	a.Phase, a.Placed = job.Offered, d.now
	// Tasks that share a directory have one for each attempt number, so a retry's results can be told from the first try's.
	a.Owner = e.whole().key(d.storeID, u.run.Attempt).String()
	if e.Request.TasksApart() {
		a.Owner = a.String()
	}
	if a.Rank == 0 {
		u.run.Node, u.run.NodeID, u.run.Executor, u.run.Reason = a.node.Name, a.NodeID, a.Executor, reason
	}
	d.track(a)
	d.effects.saveAttempt(a)
	d.jobs.saveUnit(u)
}

// track counts an attempt against its node and its account.
func (d *Dispatcher) track(a *attempt) {
	if e := a.entry; e != nil {
		e.enlist(a)
	}
	a.node.attempts[a.Key] = a
	a.joinPipeline()
	if !a.waitsItsTurn() {
		d.charge(a, a.Slots)
		d.effects.showRow(a.node.Name)
	}
}

// untrack frees what an attempt held.
func (d *Dispatcher) untrack(a *attempt) {
	if u, ok := a.unit(); ok {
		u.addCost(a.cost(u, d.now))
		u.job.discharge(a)
		d.jobs.saveUnit(u)
	}
	delete(a.node.attempts, a.Key)
	a.node.switching.usedAt = d.now
	a.gone = true
	d.effects.saveAttempt(a)
	if freed := a.leavePipeline(); freed {
		d.charge(a, -a.Slots)
		d.effects.showNode(a.node)
		d.effects.needPlan(atOnce)
	}
}

func (d *Dispatcher) charge(a *attempt, slots int) {
	d.queue.ready.Charge(a.Account, slots, d.now)
	d.meter.slotsTaken(a, slots)
}
