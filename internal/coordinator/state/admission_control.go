package state

import (
	"fmt"
	"maps"

	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// Control acts on a job or task.
func (ad *Admission) Control(r clientapi.ControlRequest) error {
	u, err := ad.jobs.find(r.Ref)
	if err != nil {
		return err
	}
	switch r.Action {
	case clientapi.End:
		ad.cancelTasks(u, r.Tasks)
		return nil
	case clientapi.Signal:
		return ad.signal(u, r.Signal)
	case clientapi.Requeue, clientapi.RequeueHeld:
		return ad.requeue(u, r.Action == clientapi.RequeueHeld)
	}
	return wire.Invalid.Errorf("the action %q is unknown", r.Action)
}

// cancelTasks cancels those of some tasks that have not ended. With none, it cancels the whole unit.
func (ad *Admission) cancelTasks(u unit, tasks array.Set) {
	e := u.job
	if len(tasks) == 0 || !u.isWholeArray() {
		ad.cancel(u)
		return
	}
	for _, task := range e.activeTasks() {
		if tasks.Has(int64(task.task)) {
			ad.cancel(task)
		}
	}
	// Tasks that have not been placed have no records, and all but one need none.
	unplaced, rest := e.Array.Todo.Split(tasks.Has)
	if len(unplaced) == 0 {
		return
	}
	first := job.Task(unplaced.Min())
	unplaced = unplaced.Without(int64(first))
	*e.Array.Count(job.Cancelled) += unplaced.Len()
	e.Array.Todo, e.Array.Skipped = rest.With(int64(first)), e.Array.Skipped.Union(unplaced)
	ad.cancel(e.unstartedTask(first))
}

// running returns the attempts of a unit, or of all an array's tasks, whose commands run.
func (u unit) running() []*attempt {
	var all []*attempt
	for _, a := range sortedAttempts(maps.Values(u.job.attempts)) {
		if a.Phase.Begun() && (!u.isTask() || a.Task == u.task) {
			all = append(all, a.parts()...)
		}
	}
	return all
}

func (ad *Admission) signal(u unit, signal job.Signal) error {
	running := u.running()
	if len(running) == 0 {
		return wire.Ended.Errorf("job %s is not running", u.ref())
	}
	for _, a := range running {
		switch {
		case a.Executor == route.Slurm:
			return fmt.Errorf("job %s is with Slurm on %s; signal it there", a.Ref, a.node.Name)
		case !a.node.connected:
			return fmt.Errorf("job %s is on %s, which is down and cannot be told", a.Ref, a.node.Name)
		case !a.Adjustable:
			return fmt.Errorf("job %s was started by an older hecate, which takes no signals", a.Ref)
		}
	}
	if batchScript(u.request()) == nil { // it has no steps
		signal.To = job.Everyone
	}
	for _, a := range running {
		ad.queue.attempts.signal(a, signal)
	}
	return nil
}

// requeue has a unit start again, once any attempt of it has been killed.
func (ad *Admission) requeue(u unit, hold bool) error {
	running, amendment := u.running(), clientapi.Amendment{Ref: u.ref()}
	if hold {
		amendment.Flags = []route.Setting{{Key: "hold", Value: "true"}}
	}
	switch script := batchScript(u.request()); {
	case script != nil && script.NoRequeue || u.request().Fed:
		return wire.Rejected.Errorf("job %s was submitted so that it cannot run again", u.ref())
	case u.ended():
		_, err := ad.Retry(amendment)
		return err
	case len(running) == 0:
		return wire.TryLater.Errorf("job %s has not started", u.ref())
	case hold:
		request, err := ad.amended(u, amendment)
		if err != nil {
			return err
		}
		ad.jobs.setRequest(u.job, request)
		ad.queue.review(u.job)
	}
	for _, a := range running {
		a.Requeue = true
		ad.queue.attempts.kill(a)
	}
	return nil
}
