package state

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// entry is a job in memory. Its request is replaced, never written to.
type entry struct {
	store.Job
	// attempts holds the present attempt of the job, or of each of its tasks.
	attempts map[job.Task]*attempt
	// counted is the type under which it is in State.waiting, or "".
	counted string
	// held says what it waits for before it may be routed, or is empty.
	held string

	// tasks holds those of an array that have left Todo and are not yet retired.
	tasks      map[job.Task]*store.Run
	lastEnding time.Time
	stopping   bool // all its tasks are being ended at once
	pipelines

	// limitedBy names the cluster that keeps an array to its limit. It may then be handed more tasks than that.
	limitedBy string

	vetting bool
	merging merging
	// fetching is set while its results are being fetched, and refetch if a task has ended meanwhile.
	fetching *clientapi.Transfer
	refetch  bool
}

// unit is what runs as one: a plain job, or one task of an array.
type unit struct {
	*entry
	*store.Run
	task job.Task
}

func (e *entry) whole() unit { return unit{entry: e, Run: &e.Run, task: job.Whole} }

func (u unit) ref() job.Ref { return job.Ref{Job: u.ID, Task: u.task} }

func (u unit) attempt() *attempt { return u.attempts[u.task] }

// request returns what the unit asks for, which for a task may differ from its array's Request.
func (u unit) request() *jobspec.Request { return u.Request.With(u.Own) }

func (u unit) routable() route.Job {
	r := u.request()
	j := route.Job{Type: r.Type, Options: r.Options, Site: r.Files.Site, Impossible: r.Impossible, Travels: r.Files.Travels}
	j.Bulk = bulkOf(r.Files)
	if script := r.Script; script != nil && script.Slurm != nil {
		j.NeedsCluster, j.Spans, j.Machines, j.Partition = script.Slurm.NeedsCluster, script.Slurm.Spans(), script.Slurm.Nodes, script.Slurm.Partition()
	}
	for _, earlier := range u.Earlier {
		if earlier.State != job.Done && earlier.State != job.Cancelled && !slices.Contains(j.Failed, earlier.Node) {
			j.Failed = append(j.Failed, earlier.Node)
		}
	}
	return j
}

// mayStart reports whether the job has work that has not begun.
func (e *entry) mayStart() bool {
	return e.State == job.Queued || e.isArray() && e.State == job.Running
}

// waits reports whether the job has work that no node has been offered.
func (e *entry) waits() bool {
	return e.mayStart() && (len(e.attempts) == 0 || len(e.Array.Todo) > 0)
}

// unitOf returns what an attempt is of, unless a retry has taken its place.
func (s *State) unitOf(a *attempt) (unit, bool) {
	switch e := s.jobs[a.Job]; {
	case e == nil || e.attempts[a.Task] != a:
		return unit{}, false
	case a.Task == job.Whole:
		return e.whole(), true
	default:
		return e.task(a.Task, e.tasks[a.Task]), true
	}
}

func (s *State) findUnit(ref job.Ref) (unit, error) {
	e := s.jobs[ref.Job]
	switch {
	case e == nil && s.meta.LastJob == 0:
		return unit{}, wire.Invalid.Errorf("there is no job %s; none has been submitted yet", ref.Job)
	case e == nil && ref.Job > s.meta.LastJob:
		return unit{}, wire.Invalid.Errorf("there is no job %s; the latest is %s", ref.Job, s.meta.LastJob)
	case e == nil:
		return unit{}, wire.Invalid.Errorf("there is no job %s; finished jobs are forgotten after 30 days", ref.Job)
	case ref.Task != job.Whole && e.isArray():
		return s.findTask(e, ref.Task, nil)
	case ref.Task != job.Whole:
		return unit{}, wire.Invalid.Errorf("job %s is not an array, so there is no %s", ref.Job, ref)
	}
	return e.whole(), nil
}

// index keeps the lists and counts of jobs true of e.
func (s *State) index(e *entry) {
	if e.counted != "" {
		s.waiting[e.counted]--
		e.counted = ""
	}
	if s.jobs[e.ID] != e || e.over() {
		delete(s.active, e.ID)
		delete(s.arrays, e.ID)
		return
	} else if e.isArray() {
		s.arrays[e.ID] = e
	}
	if s.active[e.ID] = e; e.waits() {
		e.counted = e.Request.Type
		s.waiting[e.counted]++
	}
}

func (s *State) insertJob(j store.Job) *entry {
	e := &entry{Job: j}
	if s.jobs[j.ID] = e; j.Request.LoadTest {
		s.trialJobs[j.ID] = e
	} else {
		s.order = append(s.order, j.ID)
	}
	return e
}

func (s *State) setRequest(e *entry, request *jobspec.Request) {
	if !reflect.DeepEqual(request, e.Request) {
		e.Request, s.pending.requests[e.ID] = request, true
		s.saveJob(e)
	}
}

func (s *State) restoreJobs(snapshot store.Snapshot) {
	for _, j := range snapshot.Jobs {
		e := s.insertJob(j)
		s.listen(e)
		if j.Result != nil {
			s.queue.ChargePast(j.Request.Options.Account, j.Request.Options.Slots(), max(j.Result.Work, j.Array.Work), cmp.Or(j.Ended, s.now), s.now)
		}
		e.restorePlaces()
		if slices.ContainsFunc(e.Places, func(p job.Place) bool { return p.Pending }) {
			s.uncollected[e.ID] = e
		}
	}
	for _, t := range snapshot.Tasks {
		s.activate(s.jobs[t.Ref.Job].task(t.Ref.Task, &t.Run))
	}
	for _, record := range slices.SortedStableFunc(slices.Values(snapshot.Attempts), func(a, b store.Placement) int { return a.Placed.Compare(b.Placed) }) {
		s.restoreAhead(record)
		s.restoreAttempt(record)
	}
	for _, e := range s.jobs {
		s.index(e)
	}
}

// forgetOldJobs looks for jobs that ended long ago, once an hour.
func (s *State) forgetOldJobs() {
	if s.now.Sub(s.prunedAt) < time.Hour {
		return
	}
	s.prunedAt = s.now
	s.outcomes.expire(s.now)
	s.order = slices.DeleteFunc(s.order, func(id job.ID) bool {
		e := s.jobs[id]
		old := e.State.Ended() && len(e.attempts) == 0 && s.now.Sub(e.Ended) > keepJobs && !slices.ContainsFunc(e.Places, func(p job.Place) bool {
			return (p.Pending || e.waiting(p)) && e.counts(p) && s.nodeByID(p.NodeID) != nil // its results are still owed
		})
		if old {
			s.forget(e)
		}
		return old
	})
}

func (s *State) forget(e *entry) {
	for _, place := range e.Places {
		s.settlePlace(place)
	}
	delete(s.jobs, e.ID)
	delete(s.dependents, e.ID)
	delete(s.uncollected, e.ID)
	s.queue.Remove(e.ID)
	s.saveJob(e)
}
