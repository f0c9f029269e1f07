package state

import (
	"slices"
	"time"

	"hecate/internal/render/units"
	"hecate/route"
)

// maxFailovers bounds the attempts that a unit gives up on, since a job may itself be what brings its nodes down.
const maxFailovers = 5

func (u unit) mayFailOver() bool {
	return u.request().Options.Failover > 0 && u.run.FailedOver < maxFailovers
}

// failOver gives up on the attempts on a node that have asked for that after a silence as long as the node's.
func (d *Dispatcher) failOver(n *node) {
	if n.silence == 0 {
		return
	}
	for _, a := range n.sortedAttempts() {
		u, ok := a.unit()
		if !ok || u.ended() || !u.mayFailOver() || n.silence < u.request().Options.Failover || !d.fitsElsewhere(u, n) {
			continue
		}
		d.kill(a)
		d.queue.failOver(u, n.Name+" was silent for "+units.Duration(n.silence.Round(time.Second)))
	}
}

// fitsElsewhere reports whether any node but n could ever run a unit. If none can, the attempt on n is its best hope.
func (d *Dispatcher) fitsElsewhere(u unit, n *node) bool {
	j := u.routable()
	j.Exclude = append(slices.Clip(j.Exclude), n.Name)
	return route.Decide(d.world().Swarm, j).Action != route.Reject
}
