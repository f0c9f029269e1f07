package state

import (
	"maps"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// This file follows the results that the coordinator holds for clients on other machines.

// holdTime is how long after a job's end its delivered results stay held, for the jobs that come after it.
const holdTime = 24 * time.Hour

// Unclaimed lists the jobs whose held results a client has yet to try to deliver, oldest first.
func (f *Files) Unclaimed(client string) (ids []job.ID) {
	for id, e := range f.jobs.holding {
		if to := f.jobs.recipient(e); to != nil && to.ID == client {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// claimed records a client's fetch from a hold. Only the job's own client can claim the results, unless that was a
// job and has ended.
func (f *Files) claimed(e *entry, ref clientapi.PlaceRef, client string, outcome clientapi.Collected) {
	if outcome.Copy || client != e.Request.Files.Client.Recipient() && !f.jobs.orphaned(e) {
		return
	}
	f.editPlace(e, job.Place{NodeID: ref.NodeID, Owner: ref.Owner}, func(p *job.Place) {
		if p.Hold.Unclaimed && p.Hold.Round == ref.Round { // otherwise more results have come since
			p.Hold.Unclaimed, p.Hold.Error = outcome.Trouble != "", outcome.Trouble
			e.addNotes(p.Task(), outcome.Notes...)
		}
	})
}

// GiveUpHolds records that the user does not want a job's unclaimed results.
func (f *Files) GiveUpHolds(id job.ID) {
	e := f.jobs.get(id)
	if e == nil {
		return
	}
	for _, place := range e.Places {
		f.editPlace(e, place, func(p *job.Place) { p.Hold = job.Hold{Round: p.Hold.Round} })
	}
	f.queue.reviewDependents(e)
}

// NeedsHolds reports whether the results that are held for a job must be kept. Unless strict is set, they are also
// kept for a day, and while a job that comes after it has not ended.
func (f *Files) NeedsHolds(id job.ID, strict bool) bool {
	e := f.jobs.get(id)
	if e == nil {
		return false
	}
	awaited := func(other *entry) bool { return slices.Contains(other.Request.Options.Parents(), int64(id)) }
	return !e.State.Ended() || e.unclaimed() || slices.ContainsFunc(e.Places, func(p job.Place) bool { return p.Pending }) ||
		!strict && (f.now.Sub(e.Ended) < holdTime || slices.ContainsFunc(slices.Collect(maps.Values(f.jobs.active)), awaited))
}
