package state

import (
	"slices"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
)

// restore takes up the placements that were loaded from the store. Any of them may have been offered.
func (d *Dispatcher) restore(placements []store.Placement) {
	byAge := func(a, b store.Placement) int { return a.Placed.Compare(b.Placed) }
	var homeless []*node
	for _, p := range slices.SortedStableFunc(slices.Values(placements), byAge) {
		d.restoreSentAhead(p)
		n := d.nodes.withID(p.NodeID)
		if n == nil {
			n = newNode(store.Node{})
			homeless = append(homeless, n)
		}
		d.restoreAttempt(p, n)
	}
	for _, n := range homeless {
		d.abandon(n, "its node is no longer known")
	}
}

// restoreSentAhead rebuilds the record of a task that was sent ahead, for which only the placement was saved.
func (d *Dispatcher) restoreSentAhead(p store.Placement) {
	e, n := d.jobs.get(p.Job), d.nodes.withID(p.NodeID)
	if e == nil || n == nil || p.TurnTimeout == 0 || p.Cancel || e.tasks[p.Task] != nil {
		return
	}
	d.jobs.activate(e.task(p.Task, &store.Run{
		State: job.Queued, Attempt: p.Attempt, Queued: e.Queued,
		Node: n.Name, NodeID: n.ID, Executor: p.Executor, Reason: sentAheadReason,
	}))
}

func (d *Dispatcher) restoreAttempt(p store.Placement, n *node) {
	a := &attempt{Placement: p, node: n, sent: true}
	if e := d.jobs.get(p.Job); e != nil && a.Owner == "" {
		a.Owner = d.ownerInVersion1(e, p)
	}
	u, err := d.jobs.find(p.Ref)
	if err == nil && u.run.Attempt == p.Attempt && (!u.job.isArray() || u.job.tasks[p.Task] != nil) {
		a.entry = u.job
	}
	d.track(a)
}

// ownerInVersion1 returns the name that version 1.0 gave an attempt's area, and did not store.
func (d *Dispatcher) ownerInVersion1(e *entry, p store.Placement) string {
	attempt := p.Attempt
	if e.isArray() {
		attempt = e.Array.Attempt
	}
	return e.whole().key(d.storeID, attempt).String()
}

// reconcile settles what became of a node's attempts while it was away. known lists those that its agent has.
func (d *Dispatcher) reconcile(n *node, known []job.Key) {
	has := map[job.Key]bool{}
	for _, key := range known {
		has[key] = true
	}
	for _, a := range n.sortedAttempts() {
		switch {
		case has[a.Key]:
			d.sendChanges(a)
			d.sendStart(a)
		case a.Phase.Begun():
			if e := d.jobs.get(a.Job); e != nil {
				d.files.addPlace(e, a, true) // its files may still be there
			}
			d.lose(a, "its node no longer knows of it")
		default:
			d.unplace(a)
		}
	}
}

// disconnected takes back the attempts that a node has not been offered yet.
func (d *Dispatcher) disconnected(n *node) {
	for _, a := range n.sortedAttempts() {
		a.transfer = nil
		if !a.sent {
			d.unplace(a)
		} else if a.Gang > 0 {
			d.partCutOff(a)
		}
		d.effects.showJob(a.Job)
	}
}
