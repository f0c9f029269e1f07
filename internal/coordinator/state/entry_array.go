package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"hecate/exec"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
)

// arrayState is the part of an entry that only an array uses.
type arrayState struct {
	// tasks holds the active tasks: those that have left Array.Todo and are not yet retired.
	tasks map[job.Task]*store.Run
	// lastEnding is when a task last ended.
	lastEnding time.Time
	// stopping is set while all its tasks are being ended at once.
	stopping  bool
	pipelines pipelines
	// limitedBy names the cluster that enforces the array's % limit, and so may be given more tasks than that.
	limitedBy string
	// compared holds the end time of each array of --after-each whose unsuccessful tasks have been taken out of Todo.
	compared map[job.ID]time.Time
}

func (e *entry) isArray() bool { return len(e.Request.Tasks) > 0 }

// activeTasks returns the active tasks in order.
func (e *entry) activeTasks() (units []unit) {
	for _, task := range slices.Sorted(maps.Keys(e.tasks)) {
		units = append(units, e.task(task, e.tasks[task]))
	}
	return units
}

// unstartedTask returns a task that is in Todo, and so has no record of its own.
func (e *entry) unstartedTask(task job.Task) unit {
	return e.task(task, &store.Run{State: job.Queued, Attempt: e.Array.Attempt, Queued: e.Queued})
}

func (e *entry) firstToDo() unit { return e.unstartedTask(job.Task(e.Array.Todo.Min())) }

func (e *entry) hasUnendedTasks() bool {
	for _, run := range e.tasks {
		if !run.State.Ended() {
			return true
		}
	}
	return len(e.Array.Todo) > 0
}

// countEnding counts a task that has ended. The first that does not succeed gives the array its reason and exit code.
func (e *entry) countEnding(u unit, now time.Time) {
	e.lastEnding = now
	*e.Array.Count(u.run.State)++
	if u.run.State == job.Done {
		return
	}
	e.Array.Unsuccessful = e.Array.Unsuccessful.With(int64(u.task))
	if e.Array.TaskReason || e.stopping {
		return
	}
	e.Array.TaskReason = true
	where := onlyIf(u.run.Node != "", " on "+u.run.Node)
	e.Reason = fmt.Sprintf("task %d %s%s: %s", u.task, u.run.State.Past(), where, u.run.Reason)
	if result := u.run.Result; result != nil && result.Code != 0 {
		e.totals().Code = result.Code
	}
}

// finalState returns the state of an array whose tasks have all ended. If all its unsuccessful tasks ended in
// the same state, that is the array's.
func (e *entry) finalState() job.State {
	unsuccessful := e.Request.Tasks.Len() - *e.Array.Count(job.Done)
	if unsuccessful == 0 {
		return job.Done
	}
	for _, state := range job.States {
		if state != job.Done && *e.Array.Count(state) == unsuccessful {
			return state
		}
	}
	return job.Failed
}

// totals returns the sum of the tasks' results. It makes a new copy, since a batch in flight may share the old one.
func (e *entry) totals() *exec.Result {
	e.Result = new(*cmp.Or(e.Result, &exec.Result{Ending: exec.Exited}))
	return e.Result
}

func (e *entry) addToTotals(r exec.Result) {
	sum := e.totals()
	sum.CPU += r.CPU
	sum.Blocked += r.Blocked
	sum.Read += r.Read
	sum.Written += r.Written
	sum.Memory = max(sum.Memory, r.Memory)
	sum.Partial = sum.Partial || r.Partial
	sum.Method = cmp.Or(r.Method, sum.Method)
	e.Array.Work += r.Work
}

// skipUnmatched cancels task N of the array if task N of a parent array did not succeed. It reports whether it
// cancelled any.
func (e *entry) skipUnmatched(parent *entry) bool {
	if e.compared == nil {
		e.compared = map[job.ID]time.Time{}
	}
	e.compared[parent.ID] = parent.Ended
	unmatched, rest := e.Array.Todo.Split(func(n int64) bool {
		return parent.Array.Unsuccessful.Has(n) || parent.Array.Skipped.Has(n)
	})
	if len(unmatched) == 0 {
		return false
	}
	*e.Array.Count(job.Cancelled) += unmatched.Len()
	e.Array.Todo, e.Array.Skipped = rest, e.Array.Skipped.Union(unmatched)
	e.Array.TaskReason = true
	e.Reason = fmt.Sprintf("task %d was cancelled: task %[1]d of job %s did not succeed", unmatched.Min(), parent.ID)
	return true
}
