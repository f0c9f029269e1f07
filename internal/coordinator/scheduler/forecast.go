package scheduler

import (
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/job"
	"hecate/route"
)

const (
	// horizon is how many attempts ahead starts are estimated.
	horizon = 1000
	// minRuns is how many runs make a median worth estimating by.
	minRuns = 3
)

// Standing is where a waiting job stands.
type Standing struct {
	// Place is its position in the queue, from 1.
	Place int
	// Start is how long it will probably wait. It is zero where that depends on
	// something unknown: a job with neither history nor a limit, a node that is
	// down, someone else's load.
	Start time.Duration
	// NotBefore is the part of its wait that can be foreseen, even where Start is unknown.
	NotBefore time.Duration
}

// Standings returns where the waiting jobs stand: all of them, or those within the horizon.
func (q *Queue) Standings(w World, all bool) map[job.ID]Standing {
	return q.standings(w, q.pass(w), all)
}

// Duration returns how long the job will probably take on a node: its type's median
// there, or elsewhere, or else its time limit. It is zero if nothing tells.
func Duration(s route.Swarm, j route.Job, node string) time.Duration {
	typical := s.History[j.Type][node].Median
	if s.History[j.Type][node].Count < minRuns {
		var medians []time.Duration
		for _, runs := range s.History[j.Type] {
			if runs.Count >= minRuns {
				medians = append(medians, runs.Median)
			}
		}
		typical = stats.Quantile(medians, 0.5)
	}
	if typical == 0 || j.Time > 0 && j.Time < typical {
		return j.Time
	}
	return typical
}

// standings plays the queue forward from the end of a pass.
func (q *Queue) standings(w World, p *pass, all bool) map[job.ID]Standing {
	standings, started := map[job.ID]Standing{}, map[job.ID]int{}
	for _, outcome := range p.outcomes {
		started[outcome.ID]++
	}
	f := forecast{pass: p, slots: map[string][]time.Duration{}, ready: map[*lane]map[string]time.Duration{}}
	order, played := q.order(w.Now), 0
	for c := order.next(); c != nil && (all || played < horizon); c = order.next() {
		id, left := c.id(), c.waiting[c.index].count-c.taken
		if started[id] > 0 || p.blocked[c.lane] == nil {
			started[id]--
			c.take(1)
			continue
		}
		standing := Standing{Place: len(standings) + 1}
		if played++; played <= horizon {
			standing.NotBefore = f.earliest(c.lane)
			standing.Start, left = f.play(c.lane), 1
			standing.NotBefore = max(standing.NotBefore, standing.Start)
		}
		if _, placed := standings[id]; !placed {
			standings[id] = standing
		}
		c.take(left)
	}
	return standings
}

// forecast tracks when each slot will probably be free.
type forecast struct {
	*pass
	slots map[string][]time.Duration // by node, rising
	// ready holds, by lane and node, when the jobs that run now will have made room.
	ready map[*lane]map[string]time.Duration
}

// play gives one attempt of the lane the earliest slots that it could get, and returns when.
func (f *forecast) play(l *lane) time.Duration {
	ready, best, start := f.readyFor(l), "", never
	for _, v := range f.blocked[l].Verdicts {
		if at, ok := ready[v.Node]; ok {
			if at = max(at, f.slotsOf(v.Node)[l.job.Slots()-1]); at < start {
				best, start = v.Node, at
			}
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
	for i := range l.job.Slots() {
		slots[i] = end
	}
	slices.Sort(slots)
	// Memory and cards are not played forward, so only slots can vouch for a second job.
	if !f.onlySlotsLimit(l, best) {
		delete(ready, best)
	}
	return start
}

// earliest returns when the jobs that run now will have made room on some node, or
// zero if that may be at any time.
func (f *forecast) earliest(l *lane) time.Duration {
	ready, soonest := f.readyFor(l), never
	for _, v := range f.blocked[l].Verdicts {
		if at := ready[v.Node]; !v.Code.Never() {
			soonest = min(soonest, at%never)
		}
	}
	return soonest % never
}

// onlySlotsLimit reports whether a node that is full of the lane's jobs runs out of slots first.
func (f *forecast) onlySlotsLimit(l *lane, node string) bool {
	n := &f.Nodes[f.index[node]]
	wants, room := l.job.Resources(), int64(*n.Slots/l.job.Slots())
	free := *n.FreeMemory
	for _, hold := range f.Holds[node] {
		free += hold.Memory
	}
	return room*wants.Memory <= free && int(room)*wants.Cards <= len(n.Cards)
}

func (f *forecast) readyFor(l *lane) map[string]time.Duration {
	if f.ready[l] == nil {
		f.ready[l] = map[string]time.Duration{}
		for _, v := range f.blocked[l].Verdicts {
			if heldUpByJobs(v.Code) || v.Code == route.Reserved {
				if _, at, ok := f.firstFit(f.Nodes[f.index[v.Node]], l.job, expected); ok {
					f.ready[l][v.Node] = at
				}
			}
		}
	}
	return f.ready[l]
}

func expected(h Hold) time.Duration { return orNever(h.Expected) }

func (f *forecast) slotsOf(node string) []time.Duration {
	if f.slots[node] == nil {
		n := &f.Nodes[f.index[node]]
		slots := make([]time.Duration, max(0, *n.Slots-n.SlotsUsed))
		for _, hold := range f.Holds[node] {
			slots = append(slots, slices.Repeat([]time.Duration{expected(hold)}, hold.Slots)...)
		}
		slots = append(slots, slices.Repeat([]time.Duration{never}, max(0, *n.Slots-len(slots)))...)
		slices.Sort(slots)
		f.slots[node] = slots[len(slots)-*n.Slots:] // a node whose slots were cut holds more than it has
	}
	return f.slots[node]
}
