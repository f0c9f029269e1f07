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
	"hecate/internal/protocol/clientapi"
)

// mergeRetry is the pause after a Merge that failed but may succeed later.
const mergeRetry = 3 * time.Second

// Merge asks for the results of a job's parents to be laid over its tree.
type Merge struct {
	Job   job.ID
	Files jobspec.Files
	// From is a digest of the Sources. It becomes jobspec.Merged.From.
	From string
	// Sources are applied in order: a later one's file replaces an earlier one's.
	Sources []MergeSource
}

// MergeSource is one place of a parent.
type MergeSource struct {
	clientapi.Collection
	// Required is set if the job may not start without these results.
	Required bool
	// Removed is set if the place's node is no longer in the swarm.
	Removed bool
}

// MergeError is why a Merge failed. Final means that the results are gone.
type MergeError struct {
	Cause string
	Final bool
}

func (e MergeError) Error() string { return e.Cause }

// merging is a job's progress towards a merged tree.
type merging struct {
	busy bool
	// trouble says why the last Merge failed. The next one is not before retryAt.
	trouble string
	retryAt time.Time
}

// hasTree reports whether a job starts in a directory that hecate lays out, on at least some nodes.
func hasTree(r *jobspec.Request) bool { return r.Files.Site.Path == "" || r.Files.Travels }

// parentsWithResults returns the jobs that a request comes after and that have results to pass on, oldest first.
func (f *Files) parentsWithResults(r *jobspec.Request) (parents []*entry) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(r.Options.Parents()))) {
		if parent := f.jobs.get(job.ID(id)); parent != nil && parent.wantsResults() {
			parents = append(parents, parent)
		}
	}
	return parents
}

// inheritedPatterns returns absolute patterns for the results that a request's parents pass on.
func (f *Files) inheritedPatterns(r *jobspec.Request) (patterns []string) {
	for _, parent := range f.parentsWithResults(r) {
		for _, pattern := range parent.Request.Out() {
			patterns = append(patterns, path.Join(jobspec.EscapeGlob(parent.Request.Files.Root), pattern))
		}
	}
	return patterns
}

// awaitedResults says which results a job whose parents have all ended still waits for, or returns "". It starts
// the Merge that the job needs.
func (f *Files) awaitedResults(e *entry) string {
	if e.State != job.Queued || len(e.attempts) > 0 {
		return ""
	}
	merge := Merge{Job: e.ID, Files: e.Request.Files}
	for _, parent := range f.parentsWithResults(e.Request) {
		// Withheld results go nowhere until the user has taken them. In a shared directory, the job would read the
		// old files in place of undelivered ones.
		withheld := slices.ContainsFunc(parent.Places, func(p job.Place) bool { return p.Withheld && parent.undelivered(p) })
		if withheld || e.Request.Files.Site.Shared && parent.resultsWait() {
			return fmt.Sprintf("waits for the results of job %s; `hecate get %[1]s` delivers them", parent.ID)
		}
		if f.windingDown(parent) {
			return fmt.Sprintf("waits for the results of job %s", parent.ID)
		}
		f.addSources(&merge, parent)
	}
	if f.isMerged(e.Request, merge) {
		return ""
	}
	if m := &e.merging; e.listed && !m.busy && !f.now.Before(m.retryAt) {
		m.busy = true
		f.effects.chores.Merge = append(f.effects.chores.Merge, merge)
	}
	return cmp.Or(e.merging.trouble, "waits for the results of the jobs that it comes after")
}

// isMerged reports whether a request's tree needs no Merge. If a parent has been forgotten, an earlier Merge stands.
func (f *Files) isMerged(r *jobspec.Request, wanted Merge) bool {
	last := r.Files.Merged.From
	forgotten := slices.ContainsFunc(r.Options.Parents(), func(id int64) bool { return f.jobs.get(job.ID(id)) == nil })
	return !hasTree(r) || wanted.From == last || forgotten && last != ""
}

func (f *Files) addSources(m *Merge, parent *entry) {
	byAttempt := func(a, b job.Place) int { return a.Attempt - b.Attempt }
	for _, p := range slices.SortedStableFunc(slices.Values(parent.Places), byAttempt) {
		knownEmpty := p.Results == 0 && p.Count > 0 && p.DeliveryError == "" // version 1.0 stored no counts
		if !parent.isCurrent(p) || knownEmpty {
			continue
		}
		m.Sources = append(m.Sources, MergeSource{
			Collection: f.collection(parent, p), Required: parent.State == job.Done, Removed: f.nodes.withID(p.NodeID) == nil,
		})
		m.From = statedir.Digest(fmt.Sprint(m.From, p.NodeID, p.Owner, parent.Array.Ended))
	}
}

// Merged answers a Merge. notes say which results the job starts without.
func (f *Files) Merged(m Merge, merged jobspec.Merged, notes []string, failure error) {
	e := f.jobs.get(m.Job)
	if e == nil {
		return
	}
	e.merging = merging{}
	known, _ := errors.AsType[MergeError](failure)
	switch {
	case e.State != job.Queued:
	case known.Final:
		f.queue.stop(e.whole(), job.Failed, "it cannot start: "+known.Cause)
	case failure != nil:
		e.merging = merging{trouble: failure.Error(), retryAt: f.now.Add(mergeRetry)}
		f.queue.reviewAt(e, e.merging.retryAt)
		f.queue.review(e)
	default:
		request := *e.Request
		request.Files.Merged, request.Files.CheckedPathsDigest = merged, ""
		e.Notes = notes
		f.jobs.setRequest(e, &request)
		f.queue.reresolve(e)
	}
}
