package state

import (
	"slices"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// fileState is the part of an entry that follows the I/O on its files.
type fileState struct {
	// vetting is set while its files are being checked against the sensitive paths.
	vetting bool
	merging merging
	// fetching is set while its results are being fetched.
	fetching *clientapi.Transfer
	// refetch is set if a task has ended during that fetch.
	refetch bool
}

// placeIndex returns the index of an area among the job's places, or -1.
func (e *entry) placeIndex(nodeID, owner string) int {
	return slices.IndexFunc(e.Places, func(p job.Place) bool { return p.NodeID == nodeID && p.Owner == owner })
}

// dropPlace forgets the place of an attempt that wrote nothing.
func (e *entry) dropPlace(a *attempt) {
	if i := e.placeIndex(a.node.ID, a.Owner); i >= 0 {
		e.Places = slices.Delete(slices.Clone(e.Places), i, i+1)
	}
}

// isCurrent reports whether a place holds the job's results. Those of a plain job, and of a task with its own
// directory, are the latest attempt's.
func (e *entry) isCurrent(p job.Place) bool {
	return e.isArray() && !p.Superseded || !e.isArray() && p.Attempt == e.Attempt
}

// precedence is highest for the place whose files get the real names: the first part of the latest attempt.
func (e *entry) precedence(p job.Place) int {
	if len(e.Parts) > 1 && p.NodeID == e.NodeID {
		return 2*p.Attempt + 1
	}
	return 2 * p.Attempt
}

// supersede marks the attempts and the own places of the tasks that are about to run again, and returns those places.
func (e *entry) supersede(again func(job.Task) bool) (places []job.Place) {
	for task, a := range e.attempts {
		for _, part := range a.parts() {
			part.replaced = part.replaced || again(task)
		}
	}
	for i, p := range e.Places {
		if p.OfTask != nil && !p.Superseded && again(p.Task()) {
			if places = append(places, p); len(places) == 1 {
				e.Places = slices.Clone(e.Places)
			}
			e.Places[i].Superseded = true
		}
	}
	return places
}

// closing reports whether a job has ended, but its results are still being fetched. It shows as running until then.
func (e *entry) closing() bool {
	return e.State.Ended() && e.State != job.Cancelled &&
		slices.ContainsFunc(e.Places, func(p job.Place) bool { return p.Pending && e.isCurrent(p) })
}

// over reports whether a job has ended, and is not closing.
func (e *entry) over() bool { return e.State.Ended() && !e.closing() }

// undelivered reports whether results could not be delivered from a place, and are kept there for `hecate get`.
func (e *entry) undelivered(p job.Place) bool {
	return p.DeliveryError != "" && !p.Cleaned && e.isCurrent(p)
}

// unclaimed reports whether the coordinator holds results that the job's client has not delivered.
func (e *entry) unclaimed() bool {
	return slices.ContainsFunc(e.Places, func(p job.Place) bool { return p.Hold.Unclaimed })
}

// awaitsClient reports whether the coordinator holds results that no client has tried to deliver.
func (e *entry) awaitsClient() bool {
	untried := func(p job.Place) bool { return p.Hold.Unclaimed && p.Hold.Error == "" }
	return !e.closing() && slices.ContainsFunc(e.Places, untried)
}

// resultsWait reports whether a job has ended with undelivered results.
func (e *entry) resultsWait() bool {
	return e.State.Ended() && (e.unclaimed() || slices.ContainsFunc(e.Places, e.undelivered))
}

// wantsResults reports whether the job has asked for any files to come back.
func (e *entry) wantsResults() bool { return len(e.Request.Out()) > 0 }
