package scheduler

import (
	"slices"
	"time"
)

// forecast simulates the queue to estimate when jobs start. All times are delays from now.
type forecast struct {
	*pass
	// slots holds, by node, the time at which each slot becomes free, in ascending order.
	slots map[string][]time.Duration
	// ready holds, by lane and node, the time at which the running jobs will have made room for the lane's job.
	ready map[*lane]map[string]time.Duration
}

// schedule gives one attempt of the lane the earliest slots that it could get. It returns the attempt's start, or
// zero if that is unknown.
func (f *forecast) schedule(l *lane) time.Duration {
	if f.blocked[l].Starts != nil { // the nodes that are up say nothing of when it will start
		return 0
	}
	ready := f.readyFor(l)
	best, start := "", never
	for _, v := range f.blocked[l].Verdicts {
		readyAt, ok := ready[v.Node]
		if !ok {
			continue
		}
		slots := f.slotsOf(v.Node)
		if at := max(readyAt, slots[l.job.SlotsOn(len(slots))-1]); at < start {
			best, start = v.Node, at
		}
	}
	if start == never {
		return 0
	}
	end := never
	if length := Duration(f.Swarm, l.job, best); length > 0 {
		end = start + length
	}
	slots := f.slotsOf(best)
	for i := range l.job.SlotsOn(len(slots)) {
		slots[i] = end
	}
	slices.Sort(slots)
	// Memory and cards are not simulated. If either could run out, there is no estimate for a second job here.
	if !f.limitedBySlots(l, best) {
		delete(ready, best)
	}
	return start
}

// earliest returns the time at which the running jobs will have made room on some node. It returns zero if room
// could appear at any time.
func (f *forecast) earliest(l *lane) time.Duration {
	ready := f.readyFor(l)
	soonest := never
	for _, v := range f.blocked[l].Verdicts {
		if !v.Code.Never() {
			soonest = min(soonest, neverToZero(ready[v.Node]))
		}
	}
	return neverToZero(soonest)
}

// limitedBySlots reports whether the node, when filled with the lane's jobs, runs out of slots before it runs out
// of memory or cards.
func (f *forecast) limitedBySlots(l *lane, node string) bool {
	n := f.node(node)
	memory := *n.FreeMemory
	for _, hold := range f.Holds[node] {
		memory += hold.Memory
	}
	wants := l.job.Resources()
	jobs := *n.Slots / wants.Slots
	return int64(jobs)*wants.Memory <= memory && jobs*wants.Cards <= len(n.Cards)
}

// readyFor returns f.ready[l], and computes it on first use.
func (f *forecast) readyFor(l *lane) map[string]time.Duration {
	if ready := f.ready[l]; ready != nil {
		return ready
	}
	ready := map[string]time.Duration{}
	for _, v := range f.blocked[l].Verdicts {
		if !waitsForJobs(v.Code) || l.job.Nodes > 1 { // a gang's start is not estimated
			continue
		}
		if _, at, ok := f.firstFit(*f.node(v.Node), l.job, expectedEnd); ok {
			ready[v.Node] = at
		}
	}
	f.ready[l] = ready
	return ready
}

// slotsOf returns f.slots[node], and computes it on first use.
func (f *forecast) slotsOf(node string) []time.Duration {
	if slots := f.slots[node]; slots != nil {
		return slots
	}
	n := f.node(node)
	slots := make([]time.Duration, max(0, freeSlots(n)))
	for _, hold := range f.Holds[node] {
		slots = append(slots, slices.Repeat([]time.Duration{expectedEnd(hold)}, hold.Slots)...)
	}
	unaccounted := max(0, *n.Slots-len(slots)) // in use, but not by any known hold
	slots = append(slots, slices.Repeat([]time.Duration{never}, unaccounted)...)
	slices.Sort(slots)
	f.slots[node] = slots[len(slots)-*n.Slots:] // after its slots were reduced, a node may hold more than it has
	return f.slots[node]
}
