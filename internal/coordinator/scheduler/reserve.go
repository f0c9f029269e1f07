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

// never is the delay of an event whose time is unknown. It sorts after every real delay. Exported fields use zero
// for the same thing.
const never = time.Duration(math.MaxInt64)

// atOnce is the delay until a preemptible attempt has given way.
const atOnce = time.Millisecond

func zeroToNever(d time.Duration) time.Duration { return cmp.Or(d, never) }

func neverToZero(d time.Duration) time.Duration {
	if d == never {
		return 0
	}
	return d
}

// usedByJobs reports whether a verdict means that running jobs hold the resources that the job needs.
func usedByJobs(code route.Code) bool {
	return code == route.NoSlots || code == route.LowMemory || code == route.NoGPU
}

// waitsForJobs reports whether a verdict means that other jobs, running or reserved, are in the job's way.
func waitsForJobs(code route.Code) bool { return usedByJobs(code) || code == route.Reserved }

func freeSlots(n *route.Node) int { return *n.Slots - n.SlotsUsed }

// reserve reserves a node for a job that does not fit, so that smaller jobs cannot starve it. It considers only
// nodes where the job will fit once hecate's own jobs end.
func (p *pass) reserve(id job.ID, j route.Job, d *route.Decision) {
	var best *route.Node
	var bestReservation route.Reservation
	for _, v := range d.Verdicts {
		n := p.node(v.Node)
		if n.Reserved != nil || !usedByJobs(v.Code) {
			continue
		}
		r, ok := p.reservation(n, j)
		if !ok {
			continue
		}
		// Prefer the earliest start, then the most free slots. A reserved node only gains free slots, so later
		// plans choose the same node.
		byStart := cmp.Compare(zeroToNever(r.Within), zeroToNever(bestReservation.Within))
		if best == nil || cmp.Or(byStart, freeSlots(best)-freeSlots(n)) < 0 {
			best, bestReservation = n, r
		}
	}
	if best != nil {
		bestReservation.Job, bestReservation.Priority = id.String(), j.Priority
		best.Reserved = &bestReservation
	}
}

// endFunc returns the time until a hold ends, or never.
type endFunc func(Hold) time.Duration

func latestEnd(h Hold) time.Duration   { return zeroToNever(h.Limit) }
func expectedEnd(h Hold) time.Duration { return zeroToNever(h.Expected) }

// firstFit releases the node's holds in the order in which they end, until the job fits. It returns the state of
// the node at that moment and the time until then. ok is false if the job does not fit even with no holds left.
func (p *pass) firstFit(n route.Node, j route.Job, ownEnd endFunc) (then route.Node, at time.Duration, ok bool) {
	n.Reserved, n.Sharing = nil, withoutTurns(n.Sharing)
	end := func(h Hold) time.Duration {
		if h.yieldsTo(j) {
			return atOnce
		}
		return ownEnd(h)
	}
	byEnd := func(a, b Hold) int { return cmp.Compare(end(a), end(b)) }
	holds := slices.SortedStableFunc(slices.Values(p.Holds[n.Name]), byEnd)
	for i, hold := range holds {
		hold.apply(&n, -1)
		nextEndsToo := i+1 < len(holds) && end(holds[i+1]) == end(hold)
		if nextEndsToo || freeSlots(&n) < j.Slots() {
			continue
		}
		if p.decideOn(n, j).Action == route.Run {
			return n, end(hold), true
		}
	}
	return n, never, false
}

// reservation computes when the job can start on n at the latest, and what other jobs may use until then.
func (p *pass) reservation(n *route.Node, j route.Job) (route.Reservation, bool) {
	then, at, ok := p.firstFit(*n, j, latestEnd)
	if at != never {
		return route.Reservation{Within: at, Spare: p.spare(&then, j)}, ok
	}
	// Without time limits, holds may end in any order. Only what is spare in every order can be given away.
	r := route.Reservation{Spare: p.spare(n, j)}
	if missing := slotsOn(n, j) - freeSlots(n); missing > 0 {
		r.Spare.Slots = leastSurplus(p.Holds[n.Name], missing)
	}
	return r, ok
}

// spare returns what is free on n beyond what the job needs.
func (p *pass) spare(n *route.Node, j route.Job) route.Resources {
	spare := route.Resources{Slots: max(0, freeSlots(n)-slotsOn(n, j)), Cards: len(n.Cards)}
	if n.FreeMemory != nil {
		spare.Memory = max(0, *n.FreeMemory-max(j.Memory, p.Table.MemoryFloor(n)))
	}
	if needed := j.Resources().Cards; needed > 0 {
		// Another job may be given any card, so count only the cards that this job could use.
		spare.Cards = max(0, countIdleCards(n, j)-needed)
	}
	return spare
}

// countIdleCards counts the node's unused cards that suit the job.
func countIdleCards(n *route.Node, j route.Job) (count int) {
	for _, card := range n.Cards {
		idle := card.Fresh && card.Foreign == "" && !card.Whole && card.Shared == 0
		if idle && card.Total-card.Others >= j.VRAM && j.Suits(card) {
			count++
		}
	}
	return count
}

// leastSurplus considers every subset of the holds that frees at least the missing slots, and returns the smallest
// number of slots that such a subset frees in excess.
func leastSurplus(holds []Hold, missing int) int {
	sums := map[int]bool{0: true} // the subset sums below missing
	least := math.MaxInt
	for _, hold := range holds {
		for _, sum := range slices.Collect(maps.Keys(sums)) {
			if freed := sum + hold.Slots; freed >= missing {
				least = min(least, freed-missing)
			} else {
				sums[freed] = true
			}
		}
		if least == 0 {
			break
		}
	}
	return least
}

func slotsOn(n *route.Node, j route.Job) int { return j.SlotsOn(*cmp.Or(n.Slots, new(0))) }
