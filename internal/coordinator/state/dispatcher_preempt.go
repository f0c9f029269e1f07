package state

import (
	"hecate/internal/coordinator/scheduler"
)

func (a *attempt) preemptible(u unit) bool {
	return a.GivesWay != "" || a.Adjustable && u.request().Options.Preemptible
}

// preemptFor has attempts give way to a job, as the scheduler has decided.
func (d *Dispatcher) preemptFor(e *entry, outcome scheduler.Outcome) {
	n := d.nodes.get(outcome.Decision.Node)
	for _, key := range outcome.Victims {
		if a := n.attempts[key]; a != nil {
			d.preempt(a, "job "+e.ID.String())
		}
	}
}

// reclaim has all preemptible attempts leave a node that its owner needs.
func (d *Dispatcher) reclaim(n *node) {
	if n.reclaimed(d.table) == "" {
		return
	}
	for _, a := range n.sortedAttempts() {
		if u, ok := a.unit(); ok && a.preemptible(u) {
			d.preempt(a, "the node's owner")
		}
	}
}

// preempt tells an attempt to give way. Its unit is queued again once the attempt has ended.
func (d *Dispatcher) preempt(a *attempt, to string) {
	d.eachPart(a, func(a *attempt) {
		if a.GivesWay == "" {
			a.GivesWay = to
			d.effects.saveAttempt(a)
			d.effects.showJob(a.Job)
			d.sendChanges(a)
		}
	})
}
