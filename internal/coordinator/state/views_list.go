package state

import (
	"slices"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// Unarchived begins a listing of all jobs.
func (v *Views) Unarchived() *Listing {
	l := v.newListing()
	l.ids = make([]job.ID, 0, len(v.jobs.order))
	for _, e := range v.jobs.order {
		l.Add(e.match())
	}
	return l
}

// Descendants begins a listing of the descendants of a job or task.
func (v *Views) Descendants(ref job.Ref) *Listing {
	l := v.newListing()
	for _, e := range v.jobs.descendantsOf(ref) {
		l.Add(e.match())
	}
	return l
}

// Active begins a listing with the jobs that are not over. Listing.AddRecent completes it.
func (v *Views) Active() *Listing {
	l := v.newListing()
	for _, e := range v.jobs.order {
		if e.over() {
			l.ended = append(l.ended, e.match())
		} else {
			l.Add(e.match())
		}
	}
	return l
}

// HasRow reports whether a job's row can be had without reading the store.
func (v *Views) HasRow(id job.ID) bool { return v.jobs.get(id) != nil || v.jobs.rows.get(id) != nil }

// AppendRows appends the rows of those jobs that are in one of the states. With no states, it appends all. It skips
// the jobs for which HasRow is false.
func (v *Views) AppendRows(rows []clientapi.Job, ids []job.ID, states []job.State) []clientapi.Job {
	for _, id := range ids {
		if row, err := v.Progress(id.Ref()); err == nil && (len(states) == 0 || slices.Contains(states, row.State)) {
			rows = append(rows, v.withStanding(row, len(ids) > 1))
		}
	}
	return rows
}

// Requests returns what those of some jobs that are in memory asked for.
func (v *Views) Requests(ids []job.ID) (requests []clientapi.Request) {
	for _, id := range ids {
		if e := v.jobs.get(id); e != nil {
			requests = append(requests, requestView(e.Request))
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
