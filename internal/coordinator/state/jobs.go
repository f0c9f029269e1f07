package state

import (
	"reflect"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/wire"
)

// Jobs holds the jobs that are in memory, with the indexes over them. It decides nothing.
type Jobs struct {
	*shared
	effects *Effects

	byID map[job.ID]*entry
	// order lists the jobs that are not archived by rising id, without those of load tests.
	order []*entry
	// finished holds those of them that are over, and have no summary waiting to be saved.
	finished map[job.ID]*entry
	// pinned has the jobs that a Pin keeps in memory, or will once they have been read.
	pinned map[job.ID]pinning
	rows   rowCache
	// active holds the jobs that are not over, and arrays those of them that are arrays.
	active, arrays map[job.ID]*entry
	ofLoadTests    map[job.ID]*entry
	// holding has the jobs with unclaimed results.
	holding map[job.ID]*entry
	// descendants has, for each job that has any, the ids of its descendants that are in memory.
	descendants map[job.ID]map[job.ID]bool
	// families counts all the descendants, archived or not, of the root of each job in memory.
	families map[job.ID]int
	// byToken has the jobs that have a jobspec.Payload.Token.
	byToken map[string]*entry
	// waiting counts, by type, the jobs that have work with no node yet.
	waiting map[string]int

	// retired caches the tasks that last ended or were asked about. retiredOrder has the oldest first.
	retired      map[job.Ref]*store.Run
	retiredOrder []job.Ref
}

type pinning struct {
	count int
	// forgotten is set if the job has been forgotten, although the store may have had it since it was pinned.
	forgotten bool
}

func newJobs(common *shared, effects *Effects) *Jobs {
	return &Jobs{
		shared: common, effects: effects,
		byID: map[job.ID]*entry{}, active: map[job.ID]*entry{}, arrays: map[job.ID]*entry{},
		ofLoadTests: map[job.ID]*entry{}, waiting: map[string]int{}, retired: map[job.Ref]*store.Run{},
		holding: map[job.ID]*entry{}, byToken: map[string]*entry{}, descendants: map[job.ID]map[job.ID]bool{},
		finished: map[job.ID]*entry{}, pinned: map[job.ID]pinning{}, families: map[job.ID]int{},
	}
}

// get returns nil if the job is not in memory.
func (js *Jobs) get(id job.ID) *entry { return js.byID[id] }

// lastID returns the id of the latest job, or zero.
func (js *Jobs) lastID() job.ID { return js.effects.meta.LastJob }

// find returns the job or task that a user has named.
func (js *Jobs) find(ref job.Ref) (unit, error) {
	e := js.get(ref.Job)
	switch {
	case e == nil && js.lastID() == 0:
		return unit{}, wire.Invalid.Errorf("there is no job %s; none has been submitted yet", ref.Job)
	case e == nil && ref.Job > js.lastID():
		return unit{}, wire.Invalid.Errorf("there is no job %s; the latest is %s", ref.Job, js.lastID())
	case e == nil:
		return unit{}, wire.Invalid.Errorf("there is no job %s; finished jobs are forgotten after 30 days", ref.Job)
	case ref.Task == job.Whole:
		return e.whole(), nil
	case !e.isArray():
		return unit{}, wire.Invalid.Errorf("job %s is not an array, so there is no %s", ref.Job, ref)
	}
	return js.findTask(e, ref.Task, nil)
}

// Request returns what a job asked for. The caller must not change it.
func (js *Jobs) Request(id job.ID) (*jobspec.Request, error) {
	u, err := js.find(id.Ref())
	if err != nil {
		return nil, err
	}
	return u.job.Request, nil
}

// Identity returns how nodes know a job.
func (js *Jobs) Identity(id job.ID) (job.Identity, error) {
	u, err := js.find(id.Ref())
	if err != nil {
		return job.Identity{}, err
	}
	return u.key(js.storeID, u.run.Attempt).Identity(), nil
}

// Over reports whether a job has ended or is gone.
func (js *Jobs) Over(id job.ID) bool { return js.active[id] == nil }

// Waiting lists the jobs that have work with no node yet, in no order.
func (js *Jobs) Waiting() (ids []job.ID) {
	for id, e := range js.active {
		if e.waitingAs != "" && !e.Request.LoadTest {
			ids = append(ids, id)
		}
	}
	return ids
}

func (js *Jobs) totalWaiting() (total int) {
	for _, count := range js.waiting {
		total += count
	}
	return total
}

func (js *Jobs) setRequest(e *entry, request *jobspec.Request) {
	if !reflect.DeepEqual(request, e.Request) {
		e.Request = request
		js.effects.pending.requests[e.ID] = true
		js.save(e)
	}
}

// save must follow every change to a job.
func (js *Jobs) save(e *entry) {
	js.unarchive(e)
	js.effects.pending.jobs[e.ID] = e
	js.effects.showJob(e.ID)
	js.index(e)
}

// saveUnit must follow every change to a unit.
func (js *Jobs) saveUnit(u unit) {
	if u.isTask() {
		js.effects.pending.tasks[u.ref()] = u.run
	}
	js.save(u.job)
}

// index brings the indexes and counts up to date with one job.
func (js *Jobs) index(e *entry) {
	if e.waitingAs != "" {
		js.waiting[e.waitingAs]--
		e.waitingAs = ""
	}
	if e.listed && e.Request.Files.Remote() && e.unclaimed() {
		js.holding[e.ID] = e
	} else {
		delete(js.holding, e.ID)
	}
	over := e.over()
	if e.listed && over && !e.Request.LoadTest && !e.Archived && e.summary == nil {
		js.finished[e.ID] = e
	} else {
		delete(js.finished, e.ID)
	}
	if !e.listed || over {
		delete(js.active, e.ID)
		delete(js.arrays, e.ID)
		return
	}
	js.active[e.ID] = e
	if e.isArray() {
		js.arrays[e.ID] = e
	}
	if e.waits() {
		e.waitingAs = e.Request.Type
		js.waiting[e.waitingAs]++
	}
}
