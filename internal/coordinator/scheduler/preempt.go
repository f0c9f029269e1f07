package scheduler

import (
	"cmp"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/internal/render/text"
	"hecate/route"
)

// clearance is the part of a pass that makes room for jobs, by having preemptible attempts give way.
type clearance struct {
	// futures holds each node that has preemptible attempts, as it will be once those that give way have gone.
	futures     map[string]*future
	preemptions []Outcome
}

// future is what will change on a node.
type future struct {
	// yielding holds the preemptible attempts that have not been told to stop, the longest-running first.
	yielding []Hold
	// leaving holds the attempts that have, and arriving the jobs that will take their place.
	leaving, arriving []Hold
}

func newClearance(w World) clearance {
	c := clearance{futures: map[string]*future{}}
	for name, holds := range w.Holds {
		if !slices.ContainsFunc(holds, func(h Hold) bool { return h.Preemptible }) {
			continue
		}
		f := &future{}
		for _, h := range holds {
			if h.Leaving {
				f.leaving = append(f.leaving, h)
			} else if h.Preemptible {
				f.yielding = append(f.yielding, h)
			}
		}
		slices.SortFunc(f.yielding, func(a, b Hold) int {
			return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(b.Elapsed, a.Elapsed),
				cmp.Compare(a.Key.Job, b.Key.Job), cmp.Compare(a.Key.Task, b.Key.Task))
		})
		c.futures[name] = f
	}
	return c
}

func (h Hold) yieldsTo(j route.Job) bool { return h.Preemptible && h.Priority < j.Priority }

// without returns n as it will be in the future, if the victims give way too.
func (f *future) without(n route.Node, victims []Hold) route.Node {
	n.Reserved = nil
	for _, h := range slices.Concat(f.leaving, victims) {
		h.apply(&n, -1)
	}
	for _, h := range f.arriving {
		h.apply(&n, +1)
	}
	return n
}

// makeRoom finds the node where a waiting job would fit at the least cost in preempted work, and keeps that node
// for it. It reports whether there is one, and then says so in d.
func (p *pass) makeRoom(id job.ID, j route.Job, d *route.Decision) bool {
	var best *route.Node
	var victims []Hold
	for _, v := range d.Verdicts {
		n := p.node(v.Node)
		// A job must not push out its own ancestor, which would only submit it again.
		if p.futures[v.Node] == nil || !waitsForJobs(v.Code) || slices.Contains(j.Beside, v.Node) ||
			n.Reserved != nil && !n.Reserved.Clearing {
			continue
		}
		if found, ok := p.victims(n, j); ok && (best == nil || compareCost(found, victims) < 0) {
			best, victims = n, found
		}
	}
	if best == nil {
		return false
	}
	f := p.futures[best.Name]
	f.arriving = append(f.arriving, p.holdOf(j, new(p.decideOn(f.without(*best, victims), j)).AllParts()[0]))
	f.leaving = append(f.leaving, victims...)
	outcome := Outcome{ID: id, Decision: d}
	for _, victim := range victims {
		f.yielding = slices.DeleteFunc(f.yielding, func(h Hold) bool { return h.Key == victim.Key })
		outcome.Victims = append(outcome.Victims, victim.Key)
	}
	if len(victims) > 0 {
		p.preemptions = append(p.preemptions, outcome)
	}
	if best.Reserved == nil {
		best.Reserved = &route.Reservation{Job: id.String(), Clearing: true}
	}
	d.Node, d.Cause = best.Name, best.Name+" is stopping "+text.Count(len(f.leaving), "job")+" to make room"
	d.Why = d.Cause + "; queued until it is free"
	return true
}

// victims returns attempts on n that make room for a job if they give way, none of which could be spared.
func (p *pass) victims(n *route.Node, j route.Job) (victims []Hold, ok bool) {
	f := p.futures[n.Name]
	fits := func(victims []Hold) bool { return p.decideOn(f.without(*n, victims), j).Action == route.Run }
	all := slices.DeleteFunc(slices.Clone(f.yielding), func(h Hold) bool { return !h.yieldsTo(j) })
	if len(all)+len(f.leaving) == 0 || !fits(all) {
		return nil, false
	}
	// Sparing the largest first is usually cheapest, but one large victim can cost less than several small ones.
	for _, sign := range []int{-1, +1} {
		left := slices.Clone(all)
		slices.SortStableFunc(left, func(a, b Hold) int { return sign * compareSize([]Hold{a}, []Hold{b}) })
		for i := 0; i < len(left); {
			if spared := slices.Delete(slices.Clone(left), i, i+1); fits(spared) {
				left = spared
			} else {
				i++
			}
		}
		if !ok || compareCost(left, victims) < 0 {
			victims, ok = left, true
		}
	}
	return victims, true
}

// total sums up attempts.
type total struct {
	cards, slots, priority int
	elapsed                time.Duration
}

func totalOf(holds []Hold) (t total) {
	for _, h := range holds {
		t = total{t.cards + len(h.Cards), t.slots + h.Slots, t.priority + h.Priority, t.elapsed + h.Elapsed}
	}
	return t
}

func compareSize(a, b []Hold) int {
	x, y := totalOf(a), totalOf(b)
	return cmp.Or(cmp.Compare(x.cards, y.cards), cmp.Compare(x.slots, y.slots), cmp.Compare(len(a), len(b)))
}

// compareCost orders sets of victims: the smallest first, then the least important, then the youngest.
func compareCost(a, b []Hold) int {
	x, y := totalOf(a), totalOf(b)
	return cmp.Or(compareSize(a, b), cmp.Compare(x.priority, y.priority), cmp.Compare(x.elapsed, y.elapsed))
}
