// Package scheduler orders the queue and plans what starts. It is pure: the caller passes in the time.
//
// Jobs that are identical for routing wait in one lane. The cost of a plan therefore depends on the number of
// lanes, not on the number of jobs.
package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"hecate/internal/job"
	"hecate/internal/share"
	"hecate/route"
)

// Entry is a job that is ready to be routed.
type Entry struct {
	ID  job.ID
	Job route.Job
	// Count is how many attempts may start now: 1, or more for an array.
	Count int
}

// Queue holds the jobs that wait for a node.
type Queue struct {
	lanes   map[string]*lane // by laneKey
	laneOf  map[job.ID]*lane
	shares  shares
	demands map[string][]share.Demand
	starts  []string
	// charged is set if shares has changed since TakeUsage was last called.
	charged bool
}

// lane holds the jobs that have the same ForRouting value, oldest first.
type lane struct {
	key     string
	job     route.Job
	waiting []waiter
	// decision says why the jobs wait, as of the last plan.
	decision *route.Decision
}

type waiter struct {
	id    job.ID
	count int // attempts that may start
}

// New returns an empty queue.
func New() *Queue {
	return &Queue{lanes: map[string]*lane{}, laneOf: map[job.ID]*lane{}, shares: shares{}}
}

// laneKey encodes the result of ForRouting. It encodes the whole struct, so that a new field cannot be forgotten.
func laneKey(j route.Job) string {
	key, err := cbor.Marshal(j)
	if err != nil {
		panic(err) // route.Job has gained a field of a type that cannot be encoded
	}
	return string(key)
}

// Put adds a job, or replaces its entry. A lower id counts as an older job.
func (q *Queue) Put(e Entry) {
	routed := e.Job.ForRouting()
	key := laneKey(routed)
	if l := q.laneOf[e.ID]; l != nil && l.key == key {
		l.waiting[l.find(e.ID)].count = e.Count
		return
	}
	q.Remove(e.ID)
	l := q.lanes[key]
	if l == nil {
		l = &lane{key: key, job: routed}
		q.lanes[key] = l
	}
	l.waiting = slices.Insert(l.waiting, l.find(e.ID), waiter{e.ID, e.Count})
	q.laneOf[e.ID] = l
}

// Remove removes a job. It does nothing if the job is not in the queue.
func (q *Queue) Remove(id job.ID) {
	l := q.laneOf[id]
	if l == nil {
		return
	}
	delete(q.laneOf, id)
	if i := l.find(id); i == 0 {
		l.waiting = l.waiting[1:] // the usual case, and it moves no elements
	} else {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	}
	if len(l.waiting) == 0 {
		delete(q.lanes, l.key)
	}
}

// Len returns the number of jobs.
func (q *Queue) Len() int { return len(q.laneOf) }

// Decision says why a job waits, as of the last plan. It is nil if the job is not in the queue, or if no plan has
// looked at its lane yet.
func (q *Queue) Decision(id job.ID) *route.Decision {
	if l := q.laneOf[id]; l != nil {
		return l.decision
	}
	return nil
}

// Rivals returns the nodes that other queued jobs are waiting for, because hecate's jobs use or reserve those nodes.
// Jobs that are behind the given job in its own lane do not count.
func (q *Queue) Rivals(id job.ID) map[string]bool {
	nodes := map[string]bool{}
	for _, l := range q.lanes {
		if l.decision == nil || l.waiting[0].id >= id && l == q.laneOf[id] {
			continue
		}
		for _, v := range l.decision.Verdicts {
			if waitsForJobs(v.Code) {
				nodes[v.Node] = true
			}
		}
	}
	return nodes
}

// Kinds returns one job for each lane, in no particular order.
func (q *Queue) Kinds() (jobs []route.Job) {
	for _, l := range q.lanes {
		jobs = append(jobs, l.job)
	}
	return jobs
}

// Charge records for fair share that an account has taken slots. A negative number releases them.
func (q *Queue) Charge(account string, slots int, now time.Time) {
	q.charged = true
	q.shares.charge(account, slots, now)
}

// ChargePast records for fair share that an account held slots for the duration work, until the time ended.
func (q *Queue) ChargePast(account string, slots int, work time.Duration, ended, now time.Time) {
	q.charged = true
	q.shares.chargePast(account, slots, work, ended, now)
}

// TakeUsage returns each account's use so far, if any account has been charged since the last call. It leaves out use
// that has decayed to almost nothing.
func (q *Queue) TakeUsage(now time.Time) (usage map[string]float64, changed bool) {
	const negligible = 1e-3 // slot-seconds
	if !q.charged {
		return nil, false
	}
	q.charged, usage = false, map[string]float64{}
	for account, share := range q.shares {
		if used := share.asOf(now).used; used > negligible {
			usage[account] = used
		}
	}
	return usage, true
}

// RestoreUsage gives a new queue what TakeUsage returned at an earlier time.
func (q *Queue) RestoreUsage(usage map[string]float64, at time.Time) {
	for account, used := range usage {
		q.shares[account] = charged{used: used, at: at}
	}
}

// find returns the index of id in the lane, or the index at which to insert it.
func (l *lane) find(id job.ID) int {
	i, _ := slices.BinarySearchFunc(l.waiting, id, func(w waiter, id job.ID) int { return cmp.Compare(w.id, id) })
	return i
}
