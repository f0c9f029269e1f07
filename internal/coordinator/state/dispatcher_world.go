package state

import (
	"time"

	"hecate/internal/coordinator/scheduler"
	"hecate/internal/job"
	"hecate/route"
)

// world returns the snapshot from which routing and scheduling decide.
func (d *Dispatcher) world() scheduler.World {
	w := scheduler.World{Now: d.now, Holds: map[string][]scheduler.Hold{}}
	w.Swarm = route.Swarm{Table: d.table, History: d.history, Nodes: make([]route.Node, 0, len(d.nodes.all()))}
	for _, n := range d.nodes.all() {
		if n.leaving {
			continue
		}
		w.Nodes = append(w.Nodes, d.nodes.routable(n))
		if holds := d.holds(n, w.Swarm); holds != nil {
			w.Holds[n.Name] = holds
		}
	}
	return w
}

// holds lists what takes a node's resources, and for how much longer.
func (d *Dispatcher) holds(n *node, swarm route.Swarm) (holds []scheduler.Hold) {
	if n.isCluster() {
		return nil
	}
	for _, a := range n.attempts {
		if a.waitsItsTurn() {
			continue
		}
		var elapsed, expected time.Duration
		if p := a.pipeline; p != nil && len(p.members) > 1 { // its last task may begin this much later
			elapsed = -p.last().TurnTimeout - maxLead
		} else if u, ok := a.unit(); ok {
			expected = scheduler.Duration(swarm, u.routable(), n.Name)
			if u.run.State == job.Running {
				elapsed = d.now.Sub(u.run.Started)
			}
		}
		hold := holdOf(a.Claim, elapsed, expected)
		hold.Key, hold.Elapsed, hold.Leaving = a.Key, elapsed, a.Cancel || a.GivesWay != ""
		if u, ok := a.unit(); ok && a.preemptible(u) {
			hold.Preemptible, hold.Priority = true, u.request().Options.Priority
		}
		holds = append(holds, hold)
	}
	for _, other := range n.others {
		hold := holdOf(other.Claim, other.Elapsed+d.now.Sub(n.othersAt), other.Time)
		hold.User = other.User
		holds = append(holds, hold)
	}
	return holds
}

func holdOf(claim job.Claim, elapsed, expected time.Duration) scheduler.Hold {
	h := scheduler.Hold{Slots: claim.Slots, Memory: claim.Memory, Cards: claim.Cards, VRAM: claim.VRAM, Ports: claim.Ports}
	if claim.Time > 0 {
		h.Limit = max(time.Millisecond, claim.Longest()-elapsed)
	}
	switch {
	case elapsed < expected:
		h.Expected = expected - elapsed
	case elapsed < 2*expected: // running a little late is normal; beyond that, history predicts nothing
		h.Expected = max(time.Second, expected/10)
	default:
		h.Expected = h.Limit
	}
	return h
}

// standings is where the waiting jobs stood at one time.
type standings struct {
	byJob map[job.ID]scheduler.Standing
	at    time.Time
	// all is set if byJob covers the whole queue, and not only its head.
	all   bool
	stale bool
}

// currentStandings works the standings out again only after a plan.
func (d *Dispatcher) currentStandings(all bool) standings {
	if d.standings.stale || all && !d.standings.all {
		d.standings = standings{byJob: d.queue.ready.Standings(d.world(), all), at: d.now, all: all}
	}
	return d.standings
}

func (d *Dispatcher) planCards(w scheduler.World) *scheduler.CardPlan {
	return d.queue.ready.PlanCards(w)
}
