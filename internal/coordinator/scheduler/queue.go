// Package scheduler orders the queue and plans what starts. It is pure: time is an argument.
//
// Jobs that routing cannot tell apart wait in one lane, so the cost of a plan
// follows the number of different requests, not the number of jobs.
package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"hecate/internal/job"
	"hecate/route"
)

// Entry is a job that is ready to be routed.
type Entry struct {
	ID  job.ID
	Job route.Job
	// Count is how many attempts it may start now: 1, or more for an array.
	Count int
}

// Queue holds the jobs that wait for a node.
type Queue struct {
	lanes  map[string]*lane
	laneOf map[job.ID]*lane
	shares shares
}

// lane holds like jobs, oldest first.
type lane struct {
	key     string
	job     route.Job
	waiting []waiter
	// decision says why they wait, as of the last plan.
	decision *route.Decision
}

type waiter struct {
	id    job.ID
	count int
}

// New returns an empty queue.
func New() *Queue {
	return &Queue{lanes: map[string]*lane{}, laneOf: map[job.ID]*lane{}, shares: shares{}}
}

// laneKey encodes every field of a job that ForRouting has returned, so a new field cannot be left out.
func laneKey(j route.Job) string {
	key, err := cbor.Marshal(j)
	if err != nil {
		panic(err) // route.Job has gained a field of a type that cannot be encoded
	}
	return string(key)
}

// Put adds a job, or replaces what the queue knows of it. Its id is its age.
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
	l.waiting, q.laneOf[e.ID] = slices.Insert(l.waiting, l.find(e.ID), waiter{e.ID, e.Count}), l
}

// Remove takes a job out, if it is there.
func (q *Queue) Remove(id job.ID) {
	l := q.laneOf[id]
	if l == nil {
		return
	}
	delete(q.laneOf, id)
	if i := l.find(id); i == 0 {
		l.waiting = l.waiting[1:]
	} else {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	}
	if len(l.waiting) == 0 {
		delete(q.lanes, l.key)
	}
}

// Len returns the number of jobs.
func (q *Queue) Len() int { return len(q.laneOf) }

// Decision says why a job waits, as of the last plan. It is nil if that has not seen its like.
func (q *Queue) Decision(id job.ID) *route.Decision {
	if l := q.laneOf[id]; l != nil {
		return l.decision
	}
	return nil
}

// Rivals returns the nodes where hecate's jobs hold up another job than this one, unless that one is behind it in its own lane.
func (q *Queue) Rivals(id job.ID) map[string]bool {
	nodes := map[string]bool{}
	for _, l := range q.lanes {
		if l.decision == nil || l.waiting[0].id >= id && l == q.laneOf[id] {
			continue
		}
		for _, v := range l.decision.Verdicts {
			if heldUpByJobs(v.Code) || v.Code == route.Reserved {
				nodes[v.Node] = true
			}
		}
	}
	return nodes
}

// Kinds returns one job of each kind that waits.
func (q *Queue) Kinds() (jobs []route.Job) {
	for _, l := range q.lanes {
		jobs = append(jobs, l.job)
	}
	return jobs
}

// Charge tells fair share that an account has taken slots, or given them back if negative.
func (q *Queue) Charge(account string, slots int, now time.Time) {
	q.shares.charge(account, slots, now)
}

// ChargePast tells fair share of work that an account did in the past.
func (q *Queue) ChargePast(account string, slots int, work time.Duration, ended, now time.Time) {
	q.shares.chargePast(account, slots, work, ended, now)
}

// find returns where id is, or would be put.
func (l *lane) find(id job.ID) int {
	i, _ := slices.BinarySearchFunc(l.waiting, id, func(w waiter, id job.ID) int { return cmp.Compare(w.id, id) })
	return i
}
