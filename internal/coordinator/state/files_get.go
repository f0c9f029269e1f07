package state

import (
	"fmt"
	"slices"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// Places returns a Collection for each place that a `hecate get` fetches from, the latest attempt's first.
func (f *Files) Places(r clientapi.GetRequest) (all []Collection, err error) {
	u, err := f.jobs.find(r.Job.Ref())
	if err != nil {
		return nil, err
	}
	e := u.job
	if site := e.Request.Files.Site; site.Path != "" && !e.wantsResults() {
		return nil, fmt.Errorf("job %s runs in %s, which hecate leaves as it is", r.Job, site.Path)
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
		if (attempt == 0 || place.Attempt == attempt) && (!r.Finish || e.undelivered(place)) {
			all = append(all, f.collection(e, place))
		}
	}
	slices.SortStableFunc(all, func(a, b Collection) int { return b.Place.Attempt - a.Place.Attempt })
	return all, nil
}

// Fetched records what a `hecate get` left in a place. If it delivered every result, they no longer wait.
func (f *Files) Fetched(c Collection, outcome Collected) {
	e := f.jobs.get(c.Job)
	if e == nil {
		return
	}
	f.editPlace(e, c.Place, func(p *job.Place) {
		p.Cleaned = p.Count > 0 && outcome.Count == 0
		if p.Cleaned {
			return
		}
		p.Inventory = outcome.Inventory
		if outcome.Trouble == "" {
			p.DeliveryError, p.Withheld = "", false
		}
	})
	f.settlePlace(c.Place)
	f.queue.reviewDependents(e)
}
