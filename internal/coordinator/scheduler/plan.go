package scheduler

import (
	"maps"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/internal/share"
	"hecate/route"
)

// World is a snapshot of the swarm.
type World struct {
	route.Swarm
	// Holds lists, by node name, the attempts that hold resources there.
	Holds map[string][]Hold
	Now   time.Time
}

// Hold is the resources that one attempt holds on a node.
type Hold struct {
	Slots  int
	Memory int64
	Ports  []int
	Cards  []string
	// VRAM is reserved on each of Cards, in bytes. Zero means that the attempt holds the whole cards.
	VRAM int64
	// Limit is the longest time that the attempt can still run. It is zero if there is no time limit.
	Limit time.Duration
	// Expected is the estimated time that the attempt will still run. It is zero if there is no estimate.
	Expected time.Duration
	// Preemptible is set if the attempt gives way to a job with a priority above Priority. Key names it then, and
	// Elapsed is how long it has run.
	Preemptible bool
	Priority    int
	Key         job.Key
	Elapsed     time.Duration
	// Leaving is set if the attempt has been told to stop.
	Leaving bool
	// User is empty unless the attempt is another user's.
	User string
}

// Outcome is a decision for one job, or for one task of an array.
type Outcome struct {
	ID       job.ID
	Decision *route.Decision
	// Victims are the attempts that must give way to the job. The job goes on waiting until they have.
	Victims []job.Key
}

// Plan returns the attempts that start now and the jobs that are rejected, and removes both from the queue. They are
// followed by the jobs that others must give way to. It does not change w.
func (q *Queue) Plan(w World) []Outcome {
	p := q.runPass(w)
	q.demands, q.starts = p.demands, p.starts
	for l, decision := range p.blocked {
		l.decision = decision
	}
	for _, outcome := range p.outcomes {
		l := q.laneOf[outcome.ID]
		waiter := &l.waiting[l.find(outcome.ID)]
		waiter.count--
		if waiter.count == 0 || outcome.Decision.Action == route.Reject {
			q.Remove(outcome.ID)
		}
	}
	return append(p.outcomes, p.preemptions...)
}

// Preview returns the decision that a plan would make for a job. If the job would wait and estimate is set, it also
// returns the job's standing. It leaves the queue unchanged, even if the job is already in it.
func (q *Queue) Preview(w World, e Entry, estimate bool) (route.Decision, Standing) {
	if l := q.laneOf[e.ID]; l != nil {
		before := Entry{ID: e.ID, Job: l.job, Count: l.waiting[l.find(e.ID)].count}
		defer func() {
			q.Put(before)
			q.laneOf[e.ID].decision = l.decision
		}()
	}
	q.Put(e)
	defer q.Remove(e.ID)
	p := q.runPass(w)
	for _, outcome := range p.outcomes {
		if outcome.ID == e.ID {
			return *outcome.Decision, Standing{}
		}
	}
	var standing Standing
	if estimate {
		standing = q.standings(w, p, true)[e.ID]
	}
	return *p.blocked[q.laneOf[e.ID]], standing
}

// pass is one walk through the queue. It places jobs on its own copy of the world.
type pass struct {
	World
	index    map[string]int // into Nodes, by node name
	outcomes []Outcome
	blocked  map[*lane]*route.Decision // the lanes that must wait, and why
	clearance
	// demands holds what the waiting jobs need on each node that has other users.
	demands map[string][]share.Demand
	// starts is what TakeStarts returns.
	starts []string
}

func (q *Queue) runPass(w World) *pass {
	p := &pass{World: w, blocked: map[*lane]*route.Decision{}}
	if len(q.lanes) == 0 {
		return p
	}
	p.Nodes = slices.Clone(w.Nodes)
	p.Holds = map[string][]Hold{}
	maps.Copy(p.Holds, w.Holds)
	p.index = map[string]int{}
	for i := range p.Nodes {
		p.index[p.Nodes[i].Name] = i
	}
	p.clearance = newClearance(w)
	order := q.order(w.Now)
	for c := order.next(); c != nil; c = order.next() {
		decision := route.Decide(p.Swarm, c.job)
		switch decision.Action {
		case route.Run:
			p.outcomes = append(p.outcomes, Outcome{ID: c.id(), Decision: &decision})
			for _, part := range decision.AllParts() {
				p.place(c.job, part)
			}
			c.take(1)
		case route.Queue:
			if decision.Starts != nil {
				p.awaitStart(c, &decision)
			} else {
				p.wait(c, &decision)
			}
		case route.Reject:
			for _, w := range c.waiting[c.index:] {
				p.outcomes = append(p.outcomes, Outcome{ID: w.id, Decision: &decision})
			}
			c.skipLane()
		}
	}
	return p
}

// wait deals with a job that cannot start yet, and moves on.
func (p *pass) wait(c *cursor, decision *route.Decision) {
	first := p.blocked[c.lane] == nil
	if first {
		p.blocked[c.lane] = decision
	}
	clearing := false
	if c.job.Nodes > 1 {
		p.reserveGang(c.id(), c.job, decision)
	} else if clearing = p.makeRoom(c.id(), c.job, decision); !clearing {
		p.reserve(c.id(), c.job, decision)
	}
	if first {
		p.addDemands(c.id(), c.job, decision)
	}
	if clearing {
		c.take(1)
	} else {
		c.skipLane()
	}
}

func (p *pass) node(name string) *route.Node { return &p.Nodes[p.index[name]] }

// place subtracts a job's resources from the chosen node, and from the spare part of that node's reservation.
func (p *pass) place(j route.Job, part route.Part) {
	n := p.node(part.Node)
	if n.Cluster != nil {
		n.Cluster = new(*n.Cluster)
		n.Cluster.Room--
		return
	}
	hold := p.holdOf(j, part)
	hold.apply(n, +1)
	p.Holds[n.Name] = append(slices.Clip(p.Holds[n.Name]), hold)
	if n.Reserved != nil && !n.Reserved.Outlasts(j) {
		reservation := *n.Reserved
		reservation.Spare.Slots -= hold.Slots
		reservation.Spare.Memory -= hold.Memory
		reservation.Spare.Cards -= len(hold.Cards)
		n.Reserved = &reservation
	}
}

// holdOf returns what a job takes on a node that it has been given.
func (p *pass) holdOf(j route.Job, part route.Part) Hold {
	return Hold{
		Slots: slotsOn(p.node(part.Node), j), Memory: j.Memory, Cards: part.Cards, VRAM: j.VRAM, Ports: job.FixedPorts(j.Ports),
		Expected: Duration(p.Swarm, j, part.Node), Limit: j.Limits().Longest(),
	}
}

// decideOn routes a job as if n were the only node.
func (p *pass) decideOn(n route.Node, j route.Job) route.Decision {
	return route.Decide(route.Swarm{Table: p.Table, Nodes: []route.Node{n}}, j)
}

// apply subtracts the hold's resources from n if sign is +1, and returns them if sign is -1. It copies any data that
// n shares with other copies of the node before changing it.
func (h Hold) apply(n *route.Node, sign int) {
	n.SlotsUsed += sign * h.Slots
	if sign > 0 {
		n.PortsUsed = append(slices.Clip(n.PortsUsed), h.Ports...)
	} else if len(h.Ports) > 0 {
		n.PortsUsed = slices.DeleteFunc(slices.Clone(n.PortsUsed), func(port int) bool { return slices.Contains(h.Ports, port) })
	}
	if n.FreeMemory != nil {
		n.FreeMemory = new(*n.FreeMemory - int64(sign)*h.Memory)
	}
	if len(h.Cards) > 0 {
		n.Cards = slices.Clone(n.Cards)
	}
	for i := range n.Cards {
		if card := &n.Cards[i]; slices.Contains(h.Cards, card.UUID) {
			card.Whole = h.VRAM == 0 && sign > 0
			card.Shared += int64(sign) * h.VRAM
		}
	}
}
