package state

import (
	"fmt"
	"maps"
	"slices"

	"hecate/internal/job"
	"hecate/route"
)

// followParents has a job reviewed whenever a job that it comes after ends. Until the job is over, those stay out of
// the archive.
func (q *Queue) followParents(e *entry) {
	for _, id := range parentIDs(e.Request.Options) {
		insertUnder(q.dependents, id, e.ID)
		if parent := q.jobs.get(id); parent != nil && !e.over() {
			q.jobs.unarchive(parent)
		}
	}
}

// unfollow is for a job that leaves memory.
func (q *Queue) unfollow(e *entry) {
	for _, id := range parentIDs(e.Request.Options) {
		deleteUnder(q.dependents, id, e.ID)
	}
	for id := range q.dependents[e.ID] {
		if q.jobs.get(id) == nil { // it was amended to come after other jobs
			deleteUnder(q.dependents, e.ID, id)
		}
	}
}

// dependentsOf returns the jobs in memory that come after a job, oldest first.
func (q *Queue) dependentsOf(id job.ID) []job.ID {
	if len(q.dependents[id]) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(q.dependents[id]))
}

// awaited reports whether a job that is not over comes after e.
func (q *Queue) awaited(e *entry) bool {
	for id := range q.dependents[e.ID] {
		if child := q.jobs.active[id]; child != nil && slices.Contains(child.Request.Options.Parents(), int64(e.ID)) {
			return true
		}
	}
	return false
}

// CancelledBy returns the jobs in memory that were cancelled because of how a parent ended.
func (q *Queue) CancelledBy(parent job.ID) []job.ID {
	return slices.DeleteFunc(q.dependentsOf(parent), func(id job.ID) bool {
		return q.jobs.get(id) == nil || q.jobs.get(id).CancelledBy != parent
	})
}

// Parents returns the jobs that some jobs come after.
func (q *Queue) Parents(ids ...job.ID) (parents []job.ID) {
	for _, id := range ids {
		if e := q.jobs.get(id); e != nil {
			parents = append(parents, parentIDs(e.Request.Options)...)
		}
	}
	return parents
}

func (q *Queue) reviewDependents(e *entry) {
	for _, id := range q.dependentsOf(e.ID) {
		q.reviewID(id)
	}
}

// awaitedParent says which parent a queued job still waits for, or returns "".
func (q *Queue) awaitedParent(e *entry) string {
	options := e.Request.Options
	for _, id := range options.Parents() {
		if parent := q.jobs.get(job.ID(id)); parent == nil || parent.over() || e.State != job.Queued || e.tracks(parent) {
			continue
		}
		if slices.Contains(options.After, id) {
			return fmt.Sprintf("waits for job %d to succeed", id)
		}
		return fmt.Sprintf("waits for job %d to end", id)
	}
	return ""
}

// doomedBy returns a parent whose ending means that a queued job can never run, and the reason. It returns nil
// if there is none.
func (q *Queue) doomedBy(e *entry) (*entry, string) {
	options := e.Request.Options
	for _, id := range options.Parents() {
		parent := q.jobs.get(job.ID(id))
		if parent == nil || !parent.over() || e.State != job.Queued {
			continue
		}
		taskByTask := parent.isArray() && e.isArray()
		mustSucceed := slices.Contains(options.After, id) || slices.Contains(options.AfterEach, id) && !taskByTask
		switch {
		case parent.State != job.Done && mustSucceed:
			return parent, fmt.Sprintf("job %d, which it comes after, %s; retrying that revives it", id, parent.State.Past())
		case parent.State == job.Done && slices.Contains(options.AfterFail, id):
			return parent, fmt.Sprintf("job %d succeeded, and it was to run only if that failed", id)
		}
	}
	return nil, ""
}

// revive queues again the jobs that were cancelled because parent had failed.
func (q *Queue) revive(parent *entry) {
	for _, id := range q.dependentsOf(parent.ID) {
		if child := q.jobs.get(id); child != nil && child.CancelledBy == parent.ID && !parent.State.Ended() {
			q.requeue(child.whole())
			q.reresolve(child)
			q.revive(child)
		}
	}
}

// dropSuccessors cancels for good the jobs that a unit submitted to come after itself. It is about to run again and
// submit new ones, and a chain of jobs must not fork.
func (q *Queue) dropSuccessors(u unit) {
	for _, id := range q.dependentsOf(u.job.ID) {
		e := q.jobs.get(id)
		if e == nil || len(e.Request.Ancestors) == 0 {
			continue
		}
		parent := e.Request.Ancestors[len(e.Request.Ancestors)-1]
		if !u.ref().Covers(parent) || u.isWholeArray() && !u.job.Array.Todo.Has(int64(parent.Task)) {
			continue
		}
		reason := fmt.Sprintf("job %s, which submitted it to come next, ran again", parent)
		if e.State == job.Queued {
			q.stop(e.whole(), job.Cancelled, reason)
		} else if e.CancelledBy == u.job.ID {
			e.CancelledBy, e.Reason = 0, reason
			q.jobs.save(e)
		}
	}
}

// dependsOn reports whether a job with these options would wait for the job id, directly or through others.
func (q *Queue) dependsOn(options route.Options, id job.ID, visited map[job.ID]bool) bool {
	return slices.ContainsFunc(options.Parents(), func(number int64) bool {
		parent := job.ID(number)
		e, seen := q.jobs.get(parent), visited[parent]
		visited[parent] = true
		return parent == id || e != nil && !seen && q.dependsOn(e.Request.Options, id, visited)
	})
}
