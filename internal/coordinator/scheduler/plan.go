package scheduler

import (
	"maps"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/route"
)

// World is the swarm at one moment.
type World struct {
	route.Swarm
	// Holds lists, by node, the attempts that take its resources.
	Holds map[string][]Hold
	Now   time.Time
}

// Hold is what one attempt takes of a node.
type Hold struct {
	Slots  int
	Memory int64
	Cards  []string
	// VRAM is reserved on each of Cards. Zero means that it has them whole.
	VRAM int64
	// Limit is the time left until it is sure to be gone, or zero if nothing ensures that.
	Limit time.Duration
	// Expected is the time that it probably has left, or zero if nothing tells.
	Expected time.Duration
}

// Outcome is a decision for one job, or for one task of an array.
type Outcome struct {
	ID       job.ID
	Decision *route.Decision
}

// Plan returns what starts now and what can never run, and takes both out of the
// queue. It leaves w as it was.
func (q *Queue) Plan(w World) []Outcome {
	p := q.pass(w)
	for l, decision := range p.blocked {
		l.decision = decision
	}
	for _, outcome := range p.outcomes {
		l := q.laneOf[outcome.ID]
		waiter := &l.waiting[l.find(outcome.ID)]
		if waiter.count--; waiter.count == 0 || outcome.Decision.Action == route.Reject {
			q.Remove(outcome.ID)
		}
	}
	return p.outcomes
}

// Preview returns what would be decided for a job, and where it would stand if it had to wait.
// It leaves the queue as it was, including any entry that the job has already.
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
	p := q.pass(w)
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

// pass is one walk through the queue, over its own copy of the world.
type pass struct {
	World
	index    map[string]int // of Nodes, by name
	outcomes []Outcome
	blocked  map[*lane]*route.Decision
}

func (q *Queue) pass(w World) *pass {
	p := &pass{World: w, blocked: map[*lane]*route.Decision{}}
	if len(q.lanes) == 0 {
		return p
	}
	p.Nodes, p.Holds, p.index = slices.Clone(w.Nodes), map[string][]Hold{}, map[string]int{}
	maps.Copy(p.Holds, w.Holds)
	for i := range p.Nodes {
		p.index[p.Nodes[i].Name] = i
	}
	order := q.order(w.Now)
	for c := order.next(); c != nil; c = order.next() {
		decision := route.Decide(p.Swarm, c.job)
		switch decision.Action {
		case route.Run:
			p.outcomes = append(p.outcomes, Outcome{c.id(), &decision})
			p.place(c.job, &decision)
			c.take(1)
		case route.Queue:
			p.blocked[c.lane] = &decision
			p.reserve(c.id(), c.job, &decision)
			c.drop()
		case route.Reject:
			for _, w := range c.waiting[c.index:] {
				p.outcomes = append(p.outcomes, Outcome{w.id, &decision})
			}
			c.drop()
		}
	}
	return p
}

// place takes a job's resources from its node.
func (p *pass) place(j route.Job, d *route.Decision) {
	n := &p.Nodes[p.index[d.Node]]
	if n.Cluster != nil {
		n.Cluster = new(*n.Cluster)
		n.Cluster.Room--
		return
	}
	hold := Hold{Slots: j.Slots(), Memory: j.Memory, Cards: d.Cards, VRAM: j.VRAM, Expected: Duration(p.Swarm, j, d.Node)}
	if j.Time > 0 {
		hold.Limit = j.Time + route.Grace
	}
	hold.apply(n, +1)
	p.Holds[n.Name] = append(slices.Clip(p.Holds[n.Name]), hold)
	if n.Reserved != nil && !n.Reserved.Outlasts(j) {
		left := *n.Reserved
		left.Spare.Slots -= hold.Slots
		left.Spare.Memory -= hold.Memory
		left.Spare.Cards -= len(hold.Cards)
		n.Reserved = &left
	}
}

// apply takes the hold's resources from n, or gives them back if sign is -1. It
// writes to nothing that n shares with its copies.
func (h Hold) apply(n *route.Node, sign int) {
	n.SlotsUsed += sign * h.Slots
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
