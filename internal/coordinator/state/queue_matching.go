package state

import (
	"fmt"
	"math"
	"slices"

	"hecate/internal/job"
)

// This file carries out --after-each between arrays.

// maxMatched bounds the tasks that are counted as ready at a time. More follow as those start.
const maxMatched = 1024

// tracks reports whether each task of an array waits only for the same task of parent. Results pass from a parent to its
// child all at once, so a parent that has any is waited for as a whole.
func (e *entry) tracks(parent *entry) bool {
	o, id := e.Request.Options, int64(parent.ID)
	return slices.Contains(o.AfterEach, id) && e.isArray() && parent.isArray() && !parent.wantsResults() &&
		!slices.Contains(slices.Concat(o.After, o.AfterAny, o.AfterFail), id)
}

// tracked returns the parents that an array tracks, and that have not ended.
func (q *Queue) tracked(e *entry) (parents []*entry) {
	for _, id := range e.Request.Options.AfterEach {
		if parent := q.jobs.get(job.ID(id)); parent != nil && !parent.over() && e.tracks(parent) {
			parents = append(parents, parent)
		}
	}
	return parents
}

// taskSucceeded reports whether a task of an array has succeeded.
func (e *entry) taskSucceeded(task int64) bool {
	if run := e.tasks[job.Task(task)]; run != nil {
		return run.State == job.Done
	}
	return e.Request.Tasks.Has(task) && !e.Array.Todo.Has(task) && !e.Array.Unsuccessful.Has(task) &&
		!e.Array.Skipped.Has(task)
}

// matched returns the first task in Todo whose counterparts in all the parents have succeeded, and how many such there are.
func (e *entry) matched(parents []*entry) (first job.Task, count int) {
	// An array starts its tasks in order, so none beyond a parent's first unstarted task is ready.
	end := int64(math.MaxInt64)
	for _, parent := range parents {
		if len(parent.Array.Todo) > 0 {
			end = min(end, parent.Array.Todo.Min())
		}
	}
	for task := range e.Array.Todo.All() {
		if task >= end || count == maxMatched {
			break
		}
		if !slices.ContainsFunc(parents, func(parent *entry) bool { return !parent.taskSucceeded(task) }) {
			if count++; count == 1 {
				first = job.Task(task)
			}
		}
	}
	return first, count
}

// awaitedMatch says what an array waits for if none of its tasks may start yet, or returns "".
func (q *Queue) awaitedMatch(e *entry) string {
	parents := q.tracked(e)
	if len(parents) == 0 || len(e.tasks) > len(e.attempts) || len(e.Array.Todo) == 0 {
		return ""
	}
	if _, count := e.matched(parents); count > 0 {
		return ""
	}
	return fmt.Sprintf("each task waits for the same task of job %s to succeed", parents[0].ID)
}

// skipUnmatched cancels the tasks whose counterparts in an ended parent did not succeed, once for each such ending. It
// ends an array that then has nothing left to run.
func (q *Queue) skipUnmatched(e *entry) {
	for _, id := range e.Request.Options.AfterEach {
		parent := q.jobs.get(job.ID(id))
		if parent == nil || !parent.over() || parent.State == job.Done || !e.isArray() || !parent.isArray() {
			continue
		}
		if (e.State == job.Queued || !e.compared[parent.ID].Equal(parent.Ended)) && e.skipUnmatched(parent) {
			q.jobs.save(e)
		}
		if !e.hasUnendedTasks() && !e.State.Ended() {
			q.end(e.whole(), e.finalState(), e.Reason)
		}
	}
}
