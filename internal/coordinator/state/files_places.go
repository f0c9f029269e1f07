package state

import (
	"slices"

	"hecate/internal/job"
)

// addPlace records that an attempt has files on its node. With pending set, they are due to be collected.
func (f *Files) addPlace(e *entry, a *attempt, pending bool) {
	place := job.Place{Node: a.node.Name, NodeID: a.node.ID, Owner: a.Owner, Attempt: a.Attempt, Pending: pending}
	if a.Task != job.Whole && a.ownsPlace() {
		place.OfTask, place.Superseded = new(a.Task), a.replaced || a.entry == nil
	}
	switch i := e.placeIndex(place.NodeID, place.Owner); {
	case i < 0:
		e.Places = append(slices.Clip(e.Places), place)
		f.jobs.save(e)
	case pending && e.Places[i].Pending:
		e.refetch = e.refetch || e.fetching != nil
	case pending || e.Places[i].Cleaned:
		f.editPlace(e, place, func(p *job.Place) { p.Pending, p.Cleaned = pending, false })
	}
}

// editPlace changes one of a job's places, if the job still has it.
func (f *Files) editPlace(e *entry, place job.Place, edit func(*job.Place)) {
	if i := e.placeIndex(place.NodeID, place.Owner); i >= 0 {
		e.Places = slices.Clone(e.Places)
		edit(&e.Places[i])
		f.jobs.save(e)
	}
}

// Owes reports whether a node must keep an owner's files, because their job may still need them.
func (f *Files) Owes(node, owner string) bool {
	key, _ := job.ParseKey(owner)
	e, n := f.jobs.get(key.Job), f.nodes.get(node)
	if e == nil || n == nil || e.Stamp != key.Stamp {
		return false
	}
	if n.hasAttemptOf(owner) {
		return true
	}
	i := e.placeIndex(n.ID, owner)
	if i < 0 {
		return false
	}
	p := e.Places[i]
	return e.isCurrent(p) && (!e.State.Ended() || p.Pending || e.undelivered(p))
}

// stillOwed reports whether a node of the swarm or the coordinator holds results that a job has not received.
func (f *Files) stillOwed(e *entry) bool {
	return e.unclaimed() || slices.ContainsFunc(e.Places, func(p job.Place) bool {
		return (p.Pending || e.undelivered(p)) && e.isCurrent(p) && f.nodes.withID(p.NodeID) != nil
	})
}

// Settle tells a node, after the next commit, that it need not keep an owner's files. It does nothing if they are
// owed by then.
func (f *Files) Settle(node, owner string) {
	if n := f.nodes.get(node); n != nil {
		f.effects.settleAfterCommit(n, owner)
	}
}

func (f *Files) settlePlace(p job.Place) {
	if n := f.nodes.withID(p.NodeID); n != nil {
		f.effects.settleAfterCommit(n, p.Owner)
	}
}

func (f *Files) settleAll(e *entry) {
	for _, p := range e.Places {
		f.settlePlace(p)
	}
}

// replaceResults lets the nodes forget the results that a unit's next attempt will replace.
func (f *Files) replaceResults(u unit) {
	e := u.job
	if !e.isArray() {
		f.settleAll(e)
		return
	}
	again := func(task job.Task) bool {
		return task == u.task || !u.isTask() && e.Array.Unsuccessful.Has(int64(task))
	}
	for _, p := range e.supersede(again) {
		f.settlePlace(p)
	}
}

func (f *Files) sendSettlement(s settlement) {
	if !f.Owes(s.node.Name, s.owner) {
		order := f.effects.order(s.node)
		order.Settled = append(order.Settled, s.owner)
	}
}

// Owners lists the areas on a node that the jobs in memory have finished with, and that are not known to be deleted.
// nodeID is the argument with which store.Owners does the same for archived jobs.
func (f *Files) Owners(node string) (owners []string, nodeID string) {
	n := f.nodes.get(node)
	if n == nil {
		return nil, ""
	}
	for _, e := range f.jobs.byID {
		for _, p := range e.Places {
			if p.NodeID == n.ID && !p.Pending && !p.Cleaned && (e.State.Ended() || !e.isCurrent(p)) {
				owners = append(owners, p.Owner)
			}
		}
	}
	return owners, n.ID
}

// WaitingOn lists the jobs that have undelivered results on a node.
func (f *Files) WaitingOn(node string) (ids []job.ID, err error) {
	n, err := f.nodes.find(node)
	if err != nil {
		return nil, err
	}
	for id, e := range f.jobs.byID {
		if slices.ContainsFunc(e.Places, func(p job.Place) bool { return p.NodeID == n.ID && e.undelivered(p) }) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, nil
}

// Cleaned records that areas have been deleted from a node.
func (f *Files) Cleaned(node string, owners []string) {
	for _, owner := range owners {
		key, _ := job.ParseKey(owner)
		if e, n := f.jobs.get(key.Job), f.nodes.get(node); e != nil && n != nil {
			f.editPlace(e, job.Place{NodeID: n.ID, Owner: owner}, func(p *job.Place) { p.Cleaned = true })
			f.queue.reviewDependents(e)
		}
	}
}
