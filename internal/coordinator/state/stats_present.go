package state

import (
	"iter"
	"slices"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/coordinator/scheduler"
	"hecate/internal/job"
	"hecate/route"
)

// decider is what Stats needs of the Queue.
type decider interface {
	decision(job.ID) *route.Decision
}

// occupying yields the attempts that have slots of the swarm, with their types.
func (st *Stats) occupying() iter.Seq2[string, *attempt] {
	return func(yield func(string, *attempt) bool) {
		for _, n := range st.nodes.all() {
			for _, a := range n.attempts {
				givenUp := a.entry == nil || a.Cancel && !n.connected
				if !givenUp && !n.isCluster() && !a.waitsItsTurn() && !yield(a.entry.countedType(), a) {
					return
				}
			}
		}
	}
}

// concurrency returns what each type has running. A gang counts once, with the slots of one part, as it does in a Run.
func (st *Stats) concurrency() map[string]capacity.Concurrency {
	byType := map[string]capacity.Concurrency{}
	for jobType, a := range st.occupying() {
		if a.Rank == 0 {
			before := byType[jobType]
			byType[jobType] = capacity.Concurrency{Jobs: before.Jobs + 1, Slots: before.Slots + int64(a.Slots)}
		}
	}
	return byType
}

// waiting says how each type stands now.
func (st *Stats) waiting(swarm route.Swarm) map[string]capacity.Waiting {
	byType := map[string]capacity.Waiting{}
	lacked := map[*route.Decision]capacity.Resource{} // many jobs share one decision
	standings := st.planner.currentStandings(false)
	for _, e := range st.jobs.active {
		d := st.queue.decision(e.ID)
		if _, known := lacked[d]; !known {
			lacked[d] = st.lackedResource(e, d)
		}
		w := byType[e.countedType()]
		countWaiting(&w, e, lacked[d], st.lastStart(e, standings, swarm))
		byType[e.countedType()] = w
	}
	for jobType, a := range st.occupying() {
		w, age := byType[jobType], st.now.Sub(a.Placed)
		u, running := a.runningUnit()
		switch {
		case a.Rank > 0:
		case !running && !a.node.connected:
			w.Backlog++
		default:
			if running {
				age = st.now.Sub(u.run.Started)
			}
			line := &w.Lines[min(1, len(a.Cards))]
			w.Running, line.Ages = w.Running+1, append(line.Ages, age)
			w.Longest = max(w.Longest, age)
		}
		byType[jobType] = w
	}
	return byType
}

// unplaced counts a job, or those of an array's tasks, that have no node yet.
func (e *entry) unplaced() int64 {
	switch {
	case e.isArray():
		return e.Array.Todo.Len() + int64(max(0, len(e.tasks)-len(e.attempts)))
	case e.State == job.Queued && len(e.attempts) == 0:
		return 1
	}
	return 0
}

// lastStart returns when time limits or history let a job, or an array's last task, start. It returns zero if they say
// nothing, or if the array's own tasks have shown their pace.
func (st *Stats) lastStart(e *entry, s standings, swarm route.Swarm) time.Duration {
	first := s.byJob[e.ID].Start
	if first == 0 || !e.lastEnding.IsZero() {
		return 0
	}
	rounds := (e.unplaced() - 1) / int64(max(1, len(e.attempts)))
	length := scheduler.Duration(swarm, e.whole().routable(), "")
	if rounds > 0 && length == 0 || float64(rounds)*length.Hours() > 1e6 {
		return 0
	}
	return max(time.Second, s.at.Add(first).Sub(st.now)) + time.Duration(rounds)*length
}

// countWaiting counts what waits of a job. lastStart is zero if it is not known.
func countWaiting(w *capacity.Waiting, e *entry, lacked capacity.Resource, lastStart time.Duration) {
	for _, a := range e.attempts {
		if a.waitsItsTurn() {
			w.Backlog++
			w.Lacking[slotAmount]++
			w.Lines[0].Waiting++
		}
	}
	count := e.unplaced()
	if e.held != "" {
		w.Held += count
		return
	}
	w.Backlog += count
	if i := slices.Index(capacity.Resources[:], lacked); i >= 0 {
		w.Lacking[i] += float64(count)
	}
	if w.Foreseen = max(w.Foreseen, lastStart); lastStart == 0 && count > 0 {
		w.Lines[min(1, route.Job{Options: e.Request.Options}.Resources().Cards)].Waiting += count
	}
}

// lackedResource returns what a waiting job lacks on most of the nodes that are full, or "" if none is. A job with cards
// lacks those while there are none to be had, whatever else a node's verdict names first. d may be nil.
func (st *Stats) lackedResource(e *entry, d *route.Decision) capacity.Resource {
	if d == nil {
		return ""
	}
	cards := route.Job{Options: e.Request.Options}.Resources().Cards
	var lacking capacity.Present
	for _, v := range d.Verdicts {
		n := st.nodes.get(v.Node)
		kept := v.Code == route.Reserved || v.Code == route.OthersTurn
		if n == nil || !kept && v.Code != route.NoSlots && v.Code != route.LowMemory && v.Code != route.NoGPU {
			continue
		}
		switch free, _ := n.countCards(st.now); {
		case v.Code == route.NoGPU || free < cards || kept && cards > 0:
			lacking.Lacking[gpuAmount]++
		case v.Code == route.LowMemory:
			lacking.Lacking[memoryAmount]++
		default:
			lacking.Lacking[slotAmount]++
		}
	}
	if resource, short := lacking.Shortage(); short {
		return resource
	}
	return ""
}
