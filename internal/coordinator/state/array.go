package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

const (
	// tailsPerArray is how many of an array's failures keep the end of their log here.
	tailsPerArray = 100
	// rememberedTasks bounds the ended tasks that are in memory. The store has them all.
	rememberedTasks = 8192
)

func (e *entry) isArray() bool { return len(e.Request.Tasks) > 0 }

func (e *entry) task(task job.Task, run *store.Run) unit { return unit{entry: e, Run: run, task: task} }

// liveTasks returns the tasks that have left Todo and are not yet retired, in order.
func (e *entry) liveTasks() (units []unit) {
	for _, task := range slices.Sorted(maps.Keys(e.tasks)) {
		units = append(units, e.task(task, e.tasks[task]))
	}
	return units
}

// activate takes a task into memory.
func (s *State) activate(u unit) {
	if u.tasks == nil {
		u.tasks = map[job.Task]*store.Run{}
	}
	a, index := &u.Array, int64(u.task)
	u.tasks[u.task], a.Todo, a.Skipped = u.Run, a.Todo.Without(index), a.Skipped.Without(index)
	delete(s.retired, u.ref())
}

// findTask makes up a run for a task that has never started.
func (s *State) findTask(e *entry, task job.Task, stored *store.Run) (unit, error) {
	unstarted := &store.Run{State: job.Queued, Attempt: e.Array.Attempt, Queued: e.Queued}
	switch ref := (job.Ref{Job: e.ID, Task: task}); {
	case e.tasks[task] != nil:
		return e.task(task, e.tasks[task]), nil
	case e.Array.Todo.Has(int64(task)):
		return e.task(task, unstarted), nil
	case e.Array.Skipped.Has(int64(task)):
		unstarted.State, unstarted.Reason, unstarted.Ended = cmp.Or(e.Array.Stopped, job.Cancelled), "it never started", e.Ended
		return e.task(task, unstarted), nil
	case cmp.Or(s.retired[ref], stored) != nil:
		return e.task(task, cmp.Or(s.retired[ref], stored)), nil
	}
	return unit{}, wire.Invalid.Errorf("array %s has no task %d; its tasks lie from %d to %d", e.ID, task, e.Request.Tasks.Min(), e.Request.Tasks.Max())
}

// Remember takes a task that has ended from the store, so that it can be asked about.
func (s *State) Remember(t store.Task) {
	if e := s.jobs[t.Ref.Job]; e != nil && !t.Live && e.tasks[t.Ref.Task] == nil && s.retired[t.Ref] == nil {
		s.remember(t.Ref, &t.Run)
	}
}

func (s *State) remember(ref job.Ref, run *store.Run) {
	s.retired[ref], s.retiredOrder = run, append(s.retiredOrder, ref)
	if len(s.retiredOrder) > rememberedTasks {
		delete(s.retired, s.retiredOrder[0])
		s.retiredOrder = s.retiredOrder[1:]
	}
}

// returning returns the first task that is ready to start again, if there is one. Tasks with flags
// of their own come last, since one that must wait would hold up the others.
func (s *State) returning(e *entry) (u unit, ok bool) {
	if len(e.tasks) == len(e.attempts) {
		return unit{}, false
	}
	for task, run := range e.tasks {
		if run.State != job.Queued || e.attempts[task] != nil {
			continue
		}
		switch own := run.Own != nil; {
		case s.now.Before(run.NotBefore):
			s.alarms.set(run.NotBefore, e.ID)
		case own && len(e.Array.Todo) > 0:
		case !ok, own == (u.Own != nil) && task < u.task, !own && u.Own != nil:
			u, ok = e.task(task, run), true
		}
	}
	return u, ok
}

// next returns what the job would start next, and how many like it may start now.
func (s *State) next(e *entry) (unit, int) {
	if !e.isArray() {
		return e.whole(), 1 - len(e.attempts)
	}
	room := unlimited
	if e.Request.Limit > 0 && (e.limitedBy == "" || len(e.attempts) == 0) {
		room = e.Request.Limit - e.atOnce()
	}
	if u, ok := s.returning(e); ok {
		return u, min(room, 1)
	} else if len(e.Array.Todo) == 0 {
		return unit{}, 0
	}
	return s.firstToDo(e), int(min(int64(room), e.Array.Todo.Len()))
}

func (s *State) firstToDo(e *entry) unit {
	u, _ := s.findTask(e, job.Task(e.Array.Todo.Min()), nil) // one in Todo is always found
	return u
}

// unlimited stands for no limit.
const unlimited = 1 << 30

// taskEnded counts a task's ending, and ends its array with the last.
func (s *State) taskEnded(u unit) {
	e, a := u.entry, &u.Array
	e.lastEnding = s.now
	if *a.Count(u.State)++; u.State != job.Done {
		a.Unsuccessful = a.Unsuccessful.With(int64(u.task))
	}
	if u.State != job.Done && !strings.HasPrefix(e.Reason, "task ") && !e.stopping {
		e.Reason = fmt.Sprintf("task %d %s%s: %s", u.task, u.State.Past(), when(u.Node != "", " on "+u.Node), u.Reason)
		if u.Result != nil && u.Result.Code != 0 {
			e.totals().Code = u.Result.Code
		}
	}
	s.retire(u)
	if e.stopping {
		return
	}
	if e.hasUnendedTasks() {
		insert(&s.unreviewed, e)
		return
	}
	state := job.Failed
	for _, ending := range job.States { // if all that went wrong went wrong alike, the array says how
		if bad := e.Request.Tasks.Len() - *a.Count(job.Done); ending == job.Done && bad == 0 || ending != job.Done && bad > 0 && *a.Count(ending) == bad {
			state = ending
		}
	}
	s.end(e.whole(), state, e.Reason)
}

func (e *entry) hasUnendedTasks() bool {
	for _, run := range e.tasks {
		if !run.State.Ended() {
			return true
		}
	}
	return len(e.Array.Todo) > 0
}

func when(holds bool, words string) string {
	if holds {
		return words
	}
	return ""
}

// totals returns the array's summed result, as a copy that may be written to.
func (e *entry) totals() *exec.Result {
	e.Result = new(*cmp.Or(e.Result, &exec.Result{Ending: exec.Exited}))
	return e.Result
}

func (e *entry) addUp(r exec.Result) {
	sum := e.totals()
	sum.CPU, sum.Memory, sum.Blocked = sum.CPU+r.CPU, max(sum.Memory, r.Memory), sum.Blocked+r.Blocked
	sum.Partial, sum.Method = sum.Partial || r.Partial, cmp.Or(r.Method, sum.Method)
	sum.Read, sum.Written, e.Array.Work = sum.Read+r.Read, sum.Written+r.Written, e.Array.Work+r.Work
}

// retire lets go of a task that has ended, once its attempt is gone.
func (s *State) retire(u unit) {
	if u.task == job.Whole || !u.State.Ended() || u.attempt() != nil || u.tasks[u.task] == nil {
		return
	}
	if u.State != job.Done || u.LogSize > 0 {
		u.Array.Turns++
		u.Turn = u.Array.Turns
	}
	delete(u.tasks, u.task)
	s.remember(u.ref(), u.Run)
	s.save(u)
}

// stopTasks ends all of an array's tasks.
func (s *State) stopTasks(e *entry, state job.State, reason string) {
	a := &e.Array
	e.stopping = true
	defer func() { e.stopping = false }()
	*a.Count(state) += a.Todo.Len()
	a.Stopped, a.Skipped, a.Todo = state, a.Skipped.Union(a.Todo), nil
	for _, u := range e.liveTasks() {
		if !u.State.Ended() {
			s.stop(u, state, reason)
		}
	}
}

// rewind makes all that did not succeed in an array start again.
func (s *State) rewind(e *entry) {
	old := e.Array
	e.Array = store.Array{
		Todo: old.Unsuccessful.Union(old.Skipped), Attempt: max(old.Attempt, old.Attempts+1), Attempts: old.Attempts,
		Turns: old.Turns, Done: *old.Count(job.Done),
	}
	*e.Array.Count(job.Done), e.tasks, e.attempts, e.pipelines = e.Array.Done, nil, nil, pipelines{}
	maps.DeleteFunc(s.retired, func(ref job.Ref, run *store.Run) bool { return ref.Job == e.ID && run.State != job.Done })
	s.pending.rewind(e.ID)
}

// reopen takes back the ending of one task, and that of its array.
func (s *State) reopen(u unit) {
	e := u.entry
	*e.Array.Count(u.State)--
	e.Array.Unsuccessful = e.Array.Unsuccessful.Without(int64(u.task))
	if s.activate(u); e.State.Ended() {
		e.State, e.Ended, e.Blame = job.Running, time.Time{}, 0
		if e.Started.IsZero() {
			e.State = job.Queued
		}
	}
	if len(e.Array.Unsuccessful) == 0 {
		e.Reason, e.totals().Code = "", 0
	}
}

// skipUnmatched cancels the tasks whose like in a parent array did not succeed.
func (s *State) skipUnmatched(e *entry) {
	for _, id := range e.Request.Options.AfterEach {
		parent := s.jobs[job.ID(id)]
		if parent == nil || parent.State == job.Done || !e.isArray() || !parent.isArray() {
			continue
		}
		unmatched, rest := e.Array.Todo.Split(func(n int64) bool { return parent.Array.Unsuccessful.Has(n) || parent.Array.Skipped.Has(n) })
		*e.Array.Count(job.Cancelled) += unmatched.Len()
		e.Array.Todo, e.Array.Skipped = rest, e.Array.Skipped.Union(unmatched)
		if len(unmatched) > 0 {
			e.Reason = "task " + strconv.FormatInt(unmatched.Min(), 10) + " was cancelled: its like in job " + parent.ID.String() + " did not succeed"
			s.saveJob(e)
		}
	}
}

func (s *State) viewTasks(e *entry) *clientapi.Tasks {
	view := &clientapi.Tasks{Size: e.Request.Tasks.Len(), Counts: map[job.State]int64{}}
	for _, state := range job.States {
		if n := *e.Array.Count(state); n > 0 {
			view.Counts[state], view.Ended = n, view.Ended+n
		}
	}
	for _, run := range e.tasks {
		if run.State == job.Running {
			view.Counts[job.Running]++
		}
	}
	if queued := view.Size - view.Ended - view.Counts[job.Running]; queued > 0 {
		view.Counts[job.Queued] = queued
	}
	if ended := view.Ended - e.Array.Done; e.State == job.Running && ended > 0 && !e.lastEnding.IsZero() {
		pace := e.lastEnding.Sub(e.Started) / time.Duration(ended)
		view.End = e.lastEnding.Add(pace * time.Duration(view.Size-view.Ended)).Round(time.Second)
	}
	return view
}

// TaskRows returns the rows of some tasks of an array, given what the store has of them.
func (s *State) TaskRows(id job.ID, tasks []job.Task, stored []store.Task) (rows []clientapi.Job) {
	runs := map[job.Task]*store.Run{}
	for i := range stored {
		runs[stored[i].Ref.Task] = &stored[i].Run
	}
	for _, task := range tasks {
		if e := s.jobs[id]; e != nil {
			if u, err := s.findTask(e, task, runs[task]); err == nil {
				rows = append(rows, s.viewJob(u))
			}
		}
	}
	return rows
}

// Request returns what a job asked for. It is never written to.
func (s *State) Request(id job.ID) (*jobspec.Request, error) {
	u, err := s.findUnit(id.Ref())
	if err != nil {
		return nil, err
	}
	return u.Request, nil
}

// Turns returns how many of an array's tasks have been retired with a Turn, and whether that is all there will be.
func (s *State) Turns(id job.ID) (turns int64, last bool) {
	e := s.jobs[id]
	if e == nil {
		return 0, true
	}
	return e.Array.Turns, s.viewJob(e.whole()).Settled()
}
