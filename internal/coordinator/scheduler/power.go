package scheduler

import (
	"cmp"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/internal/render/units"
	"hecate/route"
)

// TakeStarts returns, once, the nodes for the jobs that the last plan left waiting for a start. Of a gang's, some may be up.
func (q *Queue) TakeStarts() (nodes []string) {
	nodes, q.starts = q.starts, nil
	return nodes
}

// awaitStart counts a job against the nodes that it will have once they are up, so that no more are started than the
// waiting work fills. One whose size is unknown is taken to have room for all of it.
func (p *pass) awaitStart(c *cursor, d *route.Decision) {
	p.blocked[c.lane] = cmp.Or(p.blocked[c.lane], d)
	unmeasured := false
	for _, name := range d.Starts {
		n := p.node(name)
		if !slices.Contains(p.starts, name) {
			p.starts, n.Power = append(p.starts, name), new(*n.Power)
			n.Power.Starting = true
		}
		unmeasured = unmeasured || n.Power.Unmeasured
	}
	for _, part := range d.AllParts() {
		if part.Node != "" && !slices.Contains(p.starts, part.Node) {
			p.starts = append(p.starts, part.Node)
		}
	}
	if unmeasured {
		c.skipLane()
		return
	}
	for _, part := range d.AllParts() {
		p.place(c.job, part)
	}
	c.take(1)
}

// Batch is some waiting jobs or tasks that ask for the same.
type Batch struct {
	Job   route.Job
	First job.ID
	Count int
	// Each is how long one takes. Backlog leaves it zero.
	Each time.Duration
}

// Backlog returns all that waits.
func (q *Queue) Backlog() (all []Batch) {
	for _, l := range q.lanes {
		b := Batch{Job: l.job, First: l.waiting[0].id}
		for _, w := range l.waiting {
			b.Count += w.count
		}
		all = append(all, b)
	}
	return all
}

// Clearing estimates how long some nodes take for a backlog, if they work on one batch after the other. It returns false if
// they cannot run all of it.
func Clearing(table *route.Table, nodes []route.Node, backlog []Batch) (total time.Duration, ok bool) {
	for _, b := range backlog {
		atOnce, wants := 0, b.Job.Resources()
		for _, v := range route.Decide(route.Swarm{Table: table, Nodes: nodes}, b.Job.OnePart()).Verdicts {
			n := &nodes[slices.IndexFunc(nodes, func(n route.Node) bool { return n.Name == v.Node })]
			if v.Code.Never() || v.Code == route.IsDown || v.Code == route.IsDrained || n.Cluster != nil || n.Slots == nil {
				continue
			}
			room := *n.Slots / slotsOn(n, b.Job)
			if wants.Cards > 0 && b.Job.VRAM == 0 {
				room = min(room, max(1, len(n.Cards)/wants.Cards))
			}
			if wants.Memory > 0 && n.RAMGB.Known {
				room = min(room, int(n.RAMGB.Value/units.Gigabytes(wants.Memory)))
			}
			atOnce += room
		}
		if atOnce /= max(1, b.Job.Nodes); atOnce == 0 {
			return 0, false
		}
		total += time.Duration((b.Count+atOnce-1)/atOnce) * b.Each
	}
	return total, true
}
