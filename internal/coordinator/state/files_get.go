package state

import (
	"fmt"
	"slices"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// Places returns a Collection for each place that a `hecate get` fetches from, in order of precedence.
func (f *Files) Places(r clientapi.GetRequest) (all []clientapi.Collection, err error) {
	u, err := f.jobs.find(r.Job.Ref())
	if err != nil {
		return nil, err
	}
	e := u.job
	if site := e.Request.Files.Site; site.Path != "" && !e.wantsResults() {
		return nil, fmt.Errorf("job %s runs in %s, which hecate leaves as it is", r.Job, site.Path)
	}
	if r.Task != nil && (!e.Request.TasksApart() || !e.Request.Tasks.Has(int64(*r.Task))) {
		return nil, e.whyNoOwnFiles(*r.Task)
	}
	attempt, latest := r.Attempt, max(e.Attempt, e.Array.Attempts)
	if attempt > latest {
		return nil, wire.Invalid.Errorf("job %s has had %s", r.Job, text.Count(latest, "attempt"))
	}
	if attempt == 0 && !e.isArray() {
		attempt = latest
		if !u.started() && latest > 1 { // the latest attempt has no files yet
			attempt--
		}
	}
	for _, place := range e.Places {
		selected := attempt == 0 && !place.Superseded || place.Attempt == attempt || r.HeldOnly
		if selected && (r.Task == nil || *r.Task == place.Task()) {
			for _, part := range e.partsToFetch(place, r) {
				c := f.collection(e, place)
				c.Part = part
				all = append(all, c)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b clientapi.Collection) int { return e.precedence(b.Place) - e.precedence(a.Place) })
	return f.withCheckpoints(e, r, all), nil
}

func (e *entry) whyNoOwnFiles(task job.Task) error {
	if !e.Request.Tasks.Has(int64(task)) {
		return wire.Invalid.Errorf("job %s has no task %d", e.ID, task)
	}
	return wire.Invalid.Errorf("an array's tasks share their files; `hecate get %s GLOB` picks some", e.ID)
}

// partsToFetch returns the parts of a place that a request takes files from. It leaves the node alone if the held
// results are all that is wanted.
func (e *entry) partsToFetch(p job.Place, r clientapi.GetRequest) (parts []clientapi.Part) {
	onNode := clientapi.OnNode
	needsNode := !r.HeldOnly && (!r.Finish || e.undelivered(p))
	if p.Hold.Unclaimed {
		parts, onNode = []clientapi.Part{clientapi.Held}, clientapi.NotHeld
		needsNode = needsNode && !p.Cleaned && (p.Count > p.Results || p.Pending || e.undelivered(p))
	}
	if needsNode {
		parts = append(parts, onNode)
	}
	return parts
}

// Place returns the collection that a client has named.
func (f *Files) Place(ref clientapi.PlaceRef) (clientapi.Collection, error) {
	u, err := f.jobs.find(ref.Job.Ref())
	if err != nil {
		return clientapi.Collection{}, err
	}
	if key, _ := job.ParseKey(ref.Owner); ref.Part == clientapi.OfCheckpoint {
		return f.checkpointCollection(u.job, key.Task), nil
	}
	i := u.job.placeIndex(ref.NodeID, ref.Owner)
	if i < 0 {
		return clientapi.Collection{}, fmt.Errorf("job %s no longer has those files", ref.Job)
	}
	c := f.collection(u.job, u.job.Places[i])
	c.Part = ref.Part
	return c, nil
}

// Fetched records what a client's fetch left in a place. If it delivered every result, they no longer wait. client
// is empty for a client on this machine.
func (f *Files) Fetched(ref clientapi.PlaceRef, client string, outcome clientapi.Collected) {
	e := f.jobs.get(ref.Job)
	if e == nil || ref.Part == clientapi.OfCheckpoint {
		return
	}
	defer f.queue.reviewDependents(e)
	if ref.Part == clientapi.Held {
		f.claimed(e, ref, client, outcome)
		return
	}
	place := job.Place{NodeID: ref.NodeID, Owner: ref.Owner}
	f.editPlace(e, place, func(p *job.Place) {
		p.Cleaned = p.Count > 0 && outcome.Count == 0
		if p.Cleaned {
			return
		}
		p.Inventory = outcome.Inventory
		if outcome.Trouble == "" {
			p.DeliveryError, p.Withheld = "", false
		}
	})
	f.settlePlace(place)
}
