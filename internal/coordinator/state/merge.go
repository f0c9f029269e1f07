package state

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
)

// mergeRetry is the pause after a Merge that may succeed later.
const mergeRetry = 3 * time.Second

// Merge asks for the results of the jobs that one comes after to be laid over its tree.
type Merge struct {
	Job   job.ID
	Files jobspec.Files
	// From becomes Merged.From.
	From string
	// Sources are in the order in which they are laid: a later one's file replaces an earlier one's.
	Sources []MergeSource
}

// MergeSource is one place of a parent. Unless it is Required, the job may start without its results.
type MergeSource struct {
	Collection
	Required bool
	// Removed is set if its node is no longer in the swarm.
	Removed bool
}

// merging is a job's progress towards a merged tree.
type merging struct {
	busy bool
	// trouble says why the last Merge failed. The next is not before retryAt.
	trouble string
	retryAt time.Time
}

// MergeError is why a Merge failed. If it is Final, the results are gone.
type MergeError struct {
	Cause string
	Final bool
}

func (e MergeError) Error() string { return e.Cause }

// givers returns the jobs that a request comes after and that have results to pass on, oldest first.
func (s *State) givers(r *jobspec.Request) (parents []*entry) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(r.Options.Parents()))) {
		if parent := s.jobs[job.ID(id)]; parent != nil && len(parent.Request.Out()) > 0 {
			parents = append(parents, parent)
		}
	}
	return parents
}

// hasTree reports whether a job starts in a directory that hecate lays out, on some node at least.
func hasTree(r *jobspec.Request) bool { return r.Files.Site.Path == "" || r.Files.Travels }

// inheritsSensitive reports whether a job is sent the results of a sensitive one.
func (s *State) inheritsSensitive(r *jobspec.Request) bool {
	return hasTree(r) && slices.ContainsFunc(s.givers(r), func(parent *entry) bool { return parent.Request.Options.Sensitive })
}

// inheritedPatterns returns absolute patterns of the results that a request's parents pass on.
func (s *State) inheritedPatterns(r *jobspec.Request) (patterns []string) {
	for _, parent := range s.givers(r) {
		for _, pattern := range parent.Request.Out() {
			patterns = append(patterns, path.Join(jobspec.EscapeGlob(parent.Request.Files.Root), pattern))
		}
	}
	return patterns
}

// awaitedResults says which results of its parents a job still waits for, or returns "". It has them gathered.
// The parents have all ended.
func (s *State) awaitedResults(e *entry) string {
	if e.State != job.Queued || len(e.attempts) > 0 {
		return ""
	}
	merge := Merge{Job: e.ID, Files: e.Request.Files}
	for _, parent := range s.givers(e.Request) {
		// In a shared directory it would read the old files. Results in doubt go nowhere until their user has taken them.
		withheld := slices.ContainsFunc(parent.Places, func(p job.Place) bool { return p.Withheld && parent.waiting(p) })
		if withheld || e.Request.Files.Site.Shared && parent.resultsWait() {
			return fmt.Sprintf("waits for the results of job %s; `hecate get %[1]s` delivers them", parent.ID)
		} else if s.viewJob(parent.whole()).Stopping {
			return fmt.Sprintf("waits for the results of job %s", parent.ID)
		}
		merge.add(s, parent)
	}
	forgotten := slices.ContainsFunc(e.Request.Options.Parents(), func(id int64) bool { return s.jobs[job.ID(id)] == nil })
	if last := e.Request.Files.Merged.From; !hasTree(e.Request) || merge.From == last || forgotten && last != "" {
		return ""
	}
	if m := &e.merging; s.jobs[e.ID] == e && !m.busy && !s.now.Before(m.retryAt) {
		m.busy, s.chores.Merge = true, append(s.chores.Merge, merge)
	}
	return cmp.Or(e.merging.trouble, "waits for the results of the jobs that it comes after")
}

func (m *Merge) add(s *State, parent *entry) {
	places := slices.SortedStableFunc(slices.Values(parent.Places), func(a, b job.Place) int { return a.Attempt - b.Attempt })
	for _, p := range places {
		// A place that has been listed is known to have no results. Version 1.0 kept no counts.
		if empty := p.Results == 0 && p.Count > 0 && p.Trouble == ""; parent.counts(p) && !empty {
			source := MergeSource{Collection: s.collection(parent, p), Required: parent.State == job.Done, Removed: s.nodeByID(p.NodeID) == nil}
			m.Sources, m.From = append(m.Sources, source), statedir.Digest(fmt.Sprint(m.From, p.NodeID, p.Owner, parent.Array.Ended))
		}
	}
}

// Merged answers a Merge. notes say which results the job starts without.
func (s *State) Merged(m Merge, merged jobspec.Merged, notes []string, failure error) {
	e := s.jobs[m.Job]
	if e == nil {
		return
	}
	e.merging = merging{}
	known, _ := errors.AsType[MergeError](failure)
	switch {
	case e.State != job.Queued:
	case known.Final:
		s.stop(e.whole(), job.Failed, "it cannot start: "+known.Cause)
	case failure != nil:
		e.merging = merging{trouble: failure.Error(), retryAt: s.now.Add(mergeRetry)}
		s.alarms.set(e.merging.retryAt, e.ID)
		s.review(e)
	default:
		request := *e.Request
		request.Files.Merged, request.Files.Vetted, e.Notes = merged, "", notes
		s.setRequest(e, &request)
		s.reresolve(e)
	}
}
