package scheduler

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/route"
)

const never = time.Duration(math.MaxInt64)

func orNever(d time.Duration) time.Duration { return cmp.Or(d, never) }

// reserve keeps a node for a job that does not fit, so that smaller ones cannot
// starve it. Only a node where hecate's own jobs are in the way is worth keeping.
func (p *pass) reserve(id job.ID, j route.Job, d *route.Decision) {
	var best *route.Node
	var bestReservation route.Reservation
	for _, v := range d.Verdicts {
		n := &p.Nodes[p.index[v.Node]]
		if n.Reserved != nil || !heldUpByJobs(v.Code) {
			continue
		}
		r, ok := p.reservation(n, j)
		// The fewest slots in use is a choice that confirms itself as the node empties.
		if ok && (best == nil || cmp.Or(cmp.Compare(orNever(r.Within), orNever(bestReservation.Within)),
			(*best.Slots-best.SlotsUsed)-(*n.Slots-n.SlotsUsed)) < 0) {
			best, bestReservation = n, r
		}
	}
	if best != nil {
		bestReservation.Job = id.String()
		best.Reserved = &bestReservation
	}
}

func heldUpByJobs(code route.Code) bool {
	return code == route.NoSlots || code == route.LowMemory || code == route.NoGPU
}

// firstFit lets a node's holds end in order of end, and returns the node as it is
// when the job first fits, and when that is.
func (p *pass) firstFit(n route.Node, j route.Job, end func(Hold) time.Duration) (then route.Node, at time.Duration, ok bool) {
	n.Reserved = nil
	holds := slices.SortedStableFunc(slices.Values(p.Holds[n.Name]), func(a, b Hold) int { return cmp.Compare(end(a), end(b)) })
	for i, hold := range holds {
		hold.apply(&n, -1)
		if i+1 < len(holds) && end(holds[i+1]) == end(hold) || *n.Slots-n.SlotsUsed < j.Slots() {
			continue
		}
		if route.Decide(route.Swarm{Table: p.Table, Nodes: []route.Node{n}}, j).Action == route.Run {
			return n, end(hold), true
		}
	}
	return n, never, false
}

// reservation works out what keeping n for the job leaves to others.
func (p *pass) reservation(n *route.Node, j route.Job) (route.Reservation, bool) {
	then, at, ok := p.firstFit(*n, j, func(h Hold) time.Duration { return orNever(h.Limit) })
	if at != never {
		return route.Reservation{Within: at, Spare: p.spare(&then, j)}, ok
	}
	// Holds may end in any order, so only what is spare in every order can be given away.
	r := route.Reservation{Spare: p.spare(n, j)}
	if short := j.Slots() - (*n.Slots - n.SlotsUsed); short > 0 {
		r.Spare.Slots = leastSurplus(p.Holds[n.Name], short)
	}
	return r, ok
}

// spare returns what is free on n beyond what the job needs.
func (p *pass) spare(n *route.Node, j route.Job) route.Resources {
	spare := route.Resources{Slots: max(0, *n.Slots-n.SlotsUsed-j.Slots())}
	if n.FreeMemory != nil {
		spare.Memory = max(0, *n.FreeMemory-max(j.Memory, p.Table.MemoryFloor(n)))
	}
	if spare.Cards = len(n.Cards); j.Resources().Cards > 0 {
		// Another job may be given any card, so count only those that this one could use.
		idle := 0
		for _, card := range n.Cards {
			if j.Suits(card) && card.Fresh && card.Foreign == "" && !card.Whole && card.Shared == 0 && card.Total-card.Others >= j.VRAM {
				idle++
			}
		}
		spare.Cards = max(0, idle-j.Resources().Cards)
	}
	return spare
}

// leastSurplus returns the fewest slots that can be left over when some of the
// holds have freed at least short.
func leastSurplus(holds []Hold, short int) int {
	sums, least := map[int]bool{0: true}, math.MaxInt
	for _, hold := range holds {
		for _, sum := range slices.Collect(maps.Keys(sums)) {
			if sum += hold.Slots; sum >= short {
				least = min(least, sum-short)
			} else {
				sums[sum] = true
			}
		}
		if least == 0 {
			break
		}
	}
	return least
}
