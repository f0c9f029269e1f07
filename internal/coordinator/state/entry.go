package state

import (
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

// entry is a job in memory. Its request is replaced, never written to.
type entry struct {
	store.Job
	// listed is set while the job is in Jobs. It is false for a draft, and for a job that has been forgotten.
	listed bool
	// summary is set from when the job is to be archived until that has been saved.
	summary *store.Summary
	// attempts holds the current attempt of the job, or of each of its tasks.
	attempts map[job.Task]*attempt
	// waitingAs is the type under which Jobs counts the job as waiting, or "".
	waitingAs string
	// held says what the job waits for before it may be routed, or is empty.
	held string

	arrayState
	fileState
}

// unit is what runs as one: a plain job, or one task of an array. With the task job.Whole, it can also stand for
// an array as a whole.
type unit struct {
	job  *entry
	task job.Task
	// run is the task's progress, or the job's own for job.Whole.
	run *store.Run
}

func (e *entry) whole() unit { return unit{job: e, task: job.Whole, run: &e.Run} }

func (e *entry) task(task job.Task, run *store.Run) unit { return unit{job: e, task: task, run: run} }

// parentIDs returns the jobs that a job with these options comes after.
func parentIDs(options route.Options) (ids []job.ID) {
	for _, id := range options.Parents() {
		ids = append(ids, job.ID(id))
	}
	return ids
}

// mayStart reports whether the job has work that has not begun.
func (e *entry) mayStart() bool {
	return e.State == job.Queued || e.isArray() && e.State == job.Running
}

// waits reports whether the job has work that no node has been offered.
func (e *entry) waits() bool {
	return e.mayStart() && (len(e.attempts) == 0 || len(e.Array.Todo) > 0)
}

// firstHeld returns the oldest attempt that waits in a cluster's queue. It returns nil once any attempt has begun.
func (e *entry) firstHeld() (first *attempt) {
	for _, a := range e.attempts {
		if a.Phase.Begun() {
			return nil
		}
		if a.holding != nil && a.node.connected && (first == nil || a.compare(first) < 0) {
			first = a
		}
	}
	return first
}

func (u unit) ref() job.Ref { return job.Ref{Job: u.job.ID, Task: u.task} }

func (u unit) isTask() bool { return u.task != job.Whole }

func (u unit) isWholeArray() bool { return !u.isTask() && u.job.isArray() }

func (u unit) started() bool { return !u.run.Started.IsZero() }

func (u unit) ended() bool { return u.run.State.Ended() }

// attempt returns the unit's current attempt, or nil.
func (u unit) attempt() *attempt { return u.job.attempts[u.task] }

// request returns what the unit asks for. A task that was retried with its own flags differs from its array.
func (u unit) request() *jobspec.Request { return u.job.Request.With(u.run.OwnFlags) }

// params returns a task's values from its array's grid, or nil.
func (u unit) params() array.Params { return u.job.Request.Grid.Params(int64(u.task)) }

// beingKilled reports whether the unit has ended, but still has processes on a node that is connected.
func (u unit) beingKilled() bool {
	if !u.ended() {
		return false
	}
	for task, a := range u.job.attempts {
		if (!u.isTask() || task == u.task) && a.anyConnected() {
			return true
		}
	}
	return false
}

// key names one of the unit's attempts.
func (u unit) key(storeID string, attempt int) job.Key {
	return job.Key{Store: storeID, Ref: u.ref(), Attempt: attempt, Stamp: u.job.Stamp}
}

// arrivedAt returns when the unit was counted as an arrival. A task that has not been retried came with its array.
func (u unit) arrivedAt() time.Time {
	if u.run.Queued.Equal(u.job.Queued) && !u.job.FirstQueued.IsZero() {
		return u.job.FirstQueued
	}
	return u.run.Queued
}

// routable returns the unit as the router sees it.
func (u unit) routable() route.Job {
	r := u.request()
	j := route.Job{
		Type: r.Type, Options: r.Options, Impossible: r.Impossible,
		Site: r.Files.Site, Travels: r.Files.Travels, Bulk: bulkOf(r.Files),
		CopiesCheckpoint: r.Files.Checkpoint != "", Toolset: r.Files.Toolset(),
	}
	for _, set := range r.Files.Data {
		if set.Declared() {
			j.DeclaredData = append(j.DeclaredData, set.Name)
		} else {
			j.SentData = append(j.SentData, set.Key())
		}
	}
	for _, capability := range agentapi.Required(r) {
		j.Capabilities = append(j.Capabilities, string(capability))
	}
	if script := batchScript(r); script != nil {
		j.NeedsCluster, j.Partition = script.NeedsCluster, script.Partition()
		j.Spans, j.Machines = script.Spans(), script.Nodes
	}
	for _, earlier := range u.run.Earlier {
		if rank := decidingPart(earlier.Parts); rank >= 0 {
			earlier.Node = earlier.Parts[rank].Node
		}
		if earlier.State != job.Done && earlier.State != job.Cancelled && !slices.Contains(j.Failed, earlier.Node) {
			j.Failed = append(j.Failed, earlier.Node)
		}
	}
	return j
}

// batchScript returns the directives of a request's batch script, or nil if it has no such script.
func batchScript(r *jobspec.Request) *sbatch.Slurm {
	if r.Script == nil {
		return nil
	}
	return r.Script.Slurm
}

// tracesKept is how many earlier attempts a unit remembers.
const tracesKept = 20

// nextRun returns the record of the run that follows last. A run that was never placed keeps its attempt number.
func nextRun(last *store.Run, now time.Time) store.Run {
	next := store.Run{State: job.Queued, Attempt: last.Attempt, Earlier: last.Earlier, OwnFlags: last.OwnFlags, Queued: now}
	next.Cost = last.Cost
	if last.NodeID != "" {
		next.Attempt++
		next.Earlier = stats.Push(last.Earlier, job.EarlierAttempt{
			Attempt: last.Attempt, Node: last.Node, NodeID: last.NodeID,
			State: last.State, Reason: last.Reason, LogSize: last.LogSize, Parts: last.Parts,
		}, tracesKept)
	}
	return next
}

// onlyIf returns words if a condition holds, and otherwise "".
func onlyIf(condition bool, words string) string {
	if condition {
		return words
	}
	return ""
}
