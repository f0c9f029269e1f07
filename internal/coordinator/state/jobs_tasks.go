package state

import (
	"cmp"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/protocol/wire"
)

// maxRetired bounds the ended tasks that are cached in memory. The store has them all.
const maxRetired = 8192

// findTask returns a task of an array. stored is its record from the store, if the caller has that.
func (js *Jobs) findTask(e *entry, task job.Task, stored *store.Run) (unit, error) {
	ended := cmp.Or(js.retired[job.Ref{Job: e.ID, Task: task}], stored)
	switch {
	case e.tasks[task] != nil:
		return e.task(task, e.tasks[task]), nil
	case e.Array.Todo.Has(int64(task)):
		return e.unstartedTask(task), nil
	case e.Array.Skipped.Has(int64(task)):
		u := e.unstartedTask(task)
		u.run.State, u.run.Reason, u.run.Ended = cmp.Or(e.Array.Stopped, job.Cancelled), "it never started", e.Ended
		return u, nil
	case ended != nil:
		return e.task(task, ended), nil
	}
	all := e.Request.Tasks
	return unit{}, wire.Invalid.Errorf(
		"array %s has no task %d; its tasks lie from %d to %d", e.ID, task, all.Min(), all.Max())
}

// activate marks a task as active, and removes it from Todo, Skipped and the retired tasks.
func (js *Jobs) activate(u unit) {
	e, index := u.job, int64(u.task)
	if e.tasks == nil {
		e.tasks = map[job.Task]*store.Run{}
	}
	e.tasks[u.task] = u.run
	e.Array.Todo, e.Array.Skipped = e.Array.Todo.Without(index), e.Array.Skipped.Without(index)
	delete(js.retired, u.ref())
}

// retire takes a task off the active list, once it has ended and its attempt is gone.
func (js *Jobs) retire(u unit) {
	e := u.job
	if !u.isTask() || !u.ended() || u.attempt() != nil || e.tasks[u.task] == nil {
		return
	}
	if u.run.State != job.Done || u.run.LogSize > 0 { // it has something to show to a client that follows the array
		e.Array.Turns++
		u.run.Turn = e.Array.Turns
	}
	delete(e.tasks, u.task)
	js.cacheRetired(u.ref(), u.run)
	js.saveUnit(u)
}

// CacheTask takes an ended task that was read from the store, so that it can be asked about.
func (js *Jobs) CacheTask(t store.Task) {
	if e := js.get(t.Ref.Job); e != nil && !t.Live && e.tasks[t.Ref.Task] == nil && js.retired[t.Ref] == nil {
		js.cacheRetired(t.Ref, &t.Run)
	}
}

func (js *Jobs) cacheRetired(ref job.Ref, run *store.Run) {
	js.retired[ref] = run
	js.retiredOrder = append(js.retiredOrder, ref)
	if len(js.retiredOrder) > maxRetired {
		delete(js.retired, js.retiredOrder[0])
		js.retiredOrder = js.retiredOrder[1:]
	}
}

// rewind puts every task of an array that did not succeed back in Todo.
func (js *Jobs) rewind(e *entry) {
	old := e.Array
	done := *old.Count(job.Done)
	e.Array = store.Array{
		Todo: old.Unsuccessful.Union(old.Skipped), Attempt: max(old.Attempt, old.Attempts+1), Attempts: old.Attempts,
		Turns: old.Turns, Done: done,
	}
	*e.Array.Count(job.Done) = done
	e.tasks, e.attempts, e.pipelines = nil, nil, pipelines{}
	forgetUnsuccessful(js.retired, e.ID)
	js.effects.pending.rewind(e.ID)
}

// reopen undoes the ending of one task, and that of its array.
func (js *Jobs) reopen(u unit) {
	e := u.job
	*e.Array.Count(u.run.State)--
	e.Array.Unsuccessful = e.Array.Unsuccessful.Without(int64(u.task))
	js.activate(u)
	if e.State.Ended() {
		e.State, e.Ended, e.CancelledBy = job.Running, time.Time{}, 0
		if e.Started.IsZero() {
			e.State = job.Queued
		}
	}
	if len(e.Array.Unsuccessful) == 0 {
		e.Reason, e.Array.TaskReason = "", false
		e.totals().Code = 0
	}
}
