package state

import (
	"slices"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// recentJobs is how many finished jobs a plain listing shows.
const recentJobs = 20

// Listed returns the jobs that a query selects, oldest first. AppendRows applies its filter on states.
func (v *Views) Listed(q clientapi.JobQuery) ([]job.Ref, error) {
	if q.Ref != nil {
		_, err := v.jobs.find(*q.Ref)
		return []job.Ref{*q.Ref}, err
	}
	ids := v.jobs.order
	switch {
	case q.Under != nil:
		ids = nil
		for _, e := range v.jobs.descendantsOf(*q.Under) {
			ids = append(ids, e.ID)
		}
	case !q.All && len(q.States) == 0:
		ids = v.ActiveAndRecent(recentJobs)
	}
	refs := make([]job.Ref, len(ids))
	for i, id := range ids {
		refs[i] = id.Ref()
	}
	return refs, nil
}

// ListedByFamily is Listed with each job moved to follow its parent, and its parent's earlier descendants.
func (v *Views) ListedByFamily(q clientapi.JobQuery) ([]job.Ref, error) {
	refs, err := v.Listed(q)
	if err != nil || len(v.jobs.descendants) == 0 {
		return refs, err
	}
	lineages := make(map[job.ID][]job.ID, len(refs))
	for _, ref := range refs {
		for _, ancestor := range append(slices.Clip(v.jobs.get(ref.Job).Request.Ancestors), ref) {
			lineages[ref.Job] = append(lineages[ref.Job], ancestor.Job)
		}
	}
	slices.SortFunc(refs, func(a, b job.Ref) int { return slices.Compare(lineages[a.Job], lineages[b.Job]) })
	return refs, nil
}

// AppendRows appends the rows of those jobs that are in one of the states. With no states, it appends all.
func (v *Views) AppendRows(rows []clientapi.Job, refs []job.Ref, states []job.State) []clientapi.Job {
	for _, ref := range refs {
		if row, err := v.Progress(ref); err == nil && (len(states) == 0 || slices.Contains(states, row.State)) {
			rows = append(rows, v.withStanding(row, len(refs) > 1))
		}
	}
	return rows
}

// ActiveAndRecent lists the jobs that are not over and the last few to end, with their ancestors, oldest first.
func (v *Views) ActiveAndRecent(recent int) (ids []job.ID) {
	var ended []*entry
	for _, id := range slices.Backward(v.jobs.order) {
		if e := v.jobs.get(id); e.over() && (len(ended) < recent || v.now.Sub(e.Ended) < 24*time.Hour) {
			ended = append(ended, e)
		}
	}
	slices.SortStableFunc(ended, func(a, b *entry) int { return b.Ended.Compare(a.Ended) })
	for _, e := range ended[:min(recent, len(ended))] {
		ids = append(ids, e.ID)
	}
	for id, e := range v.jobs.active {
		if !e.Request.LoadTest {
			ids = append(ids, id)
		}
	}
	for _, id := range ids {
		for _, ancestor := range v.jobs.get(id).Request.Ancestors {
			if v.jobs.get(ancestor.Job) != nil {
				ids = append(ids, ancestor.Job)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// RecentRequests lists the last few different commands, newest first.
func (v *Views) RecentRequests() (requests []clientapi.Request) {
	const lookBack, maxListed, maxLength = 1000, 100, 4096
	order, listed := v.jobs.order, map[[2]string]bool{}
	for _, id := range slices.Backward(order[max(0, len(order)-lookBack):]) {
		r := requestView(v.jobs.get(id).Request)
		if key := [2]string{r.Type, r.Command}; !listed[key] && len(requests) < maxListed && len(r.Command) <= maxLength {
			listed[key] = true
			requests = append(requests, r)
		}
	}
	return requests
}

// TaskRows returns the rows of some tasks of an array. stored holds what the store has of them.
func (v *Views) TaskRows(id job.ID, tasks []job.Task, stored []store.Task) (rows []clientapi.Job) {
	for _, u := range v.tasks(id, tasks, stored) {
		rows = append(rows, v.row(u))
	}
	return rows
}

func (v *Views) tasks(id job.ID, tasks []job.Task, stored []store.Task) (units []unit) {
	e := v.jobs.get(id)
	if e == nil {
		return nil
	}
	runs := map[job.Task]*store.Run{}
	for i := range stored {
		runs[stored[i].Ref.Task] = &stored[i].Run
	}
	for _, task := range tasks {
		if u, err := v.jobs.findTask(e, task, runs[task]); err == nil {
			units = append(units, u)
		}
	}
	return units
}

// Turns returns the last Turn that a task of an array was given, and whether there will be no more.
func (v *Views) Turns(id job.ID) (turns int64, final bool) {
	e := v.jobs.get(id)
	if e == nil {
		return 0, true
	}
	return e.Array.Turns, e.over() && !v.results.windingDown(e)
}
