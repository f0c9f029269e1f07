package state

import (
	"cmp"
	"slices"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
)

// Listing collects the ids of the jobs that a query selects. Views begins it with the jobs that are not archived, and
// the coordinator then adds those that it finds in the store. In that order, a job that is archived meanwhile is not
// missed. A Listing shares nothing that changes, so it may be used outside the loop.
type Listing struct {
	now time.Time
	ids []job.ID
	// ancestors has an entry for each job that has ancestors.
	ancestors map[job.ID][]job.Ref
	// ended holds the finished jobs from which AddRecent chooses.
	ended []store.Match
}

func (v *Views) newListing() *Listing { return &Listing{now: v.now, ancestors: map[job.ID][]job.Ref{}} }

func (e *entry) match() store.Match {
	return store.Match{ID: e.ID, Ended: e.Ended, Ancestors: e.Request.Ancestors}
}

// Add adds a job, which may be in the listing already.
func (l *Listing) Add(m store.Match) {
	l.ids = append(l.ids, m.ID)
	if len(m.Ancestors) > 0 {
		l.ancestors[m.ID] = m.Ancestors
	}
}

// AddRecent completes Views.Active. It adds the last count jobs to end, and then the ancestors of all the jobs.
// archived is the answer of store.Newest.
func (l *Listing) AddRecent(count int, archived []store.Match) {
	all := slices.Concat(l.ended, archived)
	slices.SortStableFunc(all, func(a, b store.Match) int { return cmp.Compare(b.ID, a.ID) })
	var recent []store.Match
	for _, m := range slices.CompactFunc(all, func(a, b store.Match) bool { return a.ID == b.ID }) {
		if len(recent) < count || l.now.Sub(m.Ended) < 24*time.Hour {
			recent = append(recent, m)
		}
	}
	slices.SortStableFunc(recent, func(a, b store.Match) int { return b.Ended.Compare(a.Ended) })
	for _, m := range recent[:min(count, len(recent))] {
		l.Add(m)
	}
	for _, id := range l.ids {
		ancestors := l.ancestors[id]
		for i, ancestor := range ancestors {
			l.Add(store.Match{ID: ancestor.Job, Ancestors: ancestors[:i]})
		}
	}
}

// ByAge returns the ids, oldest first. Some of the jobs may have been forgotten.
func (l *Listing) ByAge() []job.ID {
	slices.Sort(l.ids)
	l.ids = slices.Compact(l.ids)
	return l.ids
}

// ByFamily is ByAge with each job moved to follow its parent, and its parent's earlier descendants.
func (l *Listing) ByFamily() []job.ID {
	ids := l.ByAge()
	if len(l.ancestors) > 0 {
		slices.SortFunc(ids, l.compareLineages)
	}
	return ids
}

// compareLineages compares two lists of ids, each of which has a job's ancestors and then the job.
func (l *Listing) compareLineages(a, b job.ID) int {
	above, others := l.ancestors[a], l.ancestors[b]
	at := func(ancestors []job.Ref, own job.ID, i int) job.ID {
		if i < len(ancestors) {
			return ancestors[i].Job
		}
		return own
	}
	for i := range min(len(above), len(others)) + 1 {
		if order := cmp.Compare(at(above, a, i), at(others, b, i)); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(above), len(others))
}
