// Package mirror keeps the console's copy of the coordinator's nodes and jobs.
package mirror

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// Mirror is built from the coordinator's stream of updates. Only Apply and Disconnect write its fields. It is not safe
// for concurrent use.
type Mirror struct {
	// Server names the machine that holds the queue, unless that is this one. It is set before the first update.
	Server   string
	Overview clientapi.Overview
	Nodes    map[string]clientapi.Node
	// Counts is the number of plain jobs and tasks in each state.
	Counts map[job.State]int64
	// NodesRev and JobsRev increase with every change, so that screens can cache what they derive.
	NodesRev, JobsRev int

	// Loaded is set by the first update, and stays set. Connected is set only while updates are arriving.
	Loaded, Connected bool
	// DisconnectReason says why updates stopped at DisconnectedAt. It is empty until the first failure.
	DisconnectReason string
	DisconnectedAt   time.Time

	jobs   map[job.ID]*clientapi.Job // points into sorted
	sorted []*Entry                  // by id, so oldest first
}

// Entry is a job with its cached search text.
type Entry struct {
	clientapi.Job
	searchText string
}

// SearchText returns the lower-case text that a filter is matched against.
func (e *Entry) SearchText() string {
	if e.searchText == "" {
		fields := []string{e.Ref.String(), e.Type, string(e.State), e.Node, e.Account, e.Name}
		e.searchText = strings.ToLower(strings.Join(fields, " "))
	}
	return e.searchText
}

// New returns an empty mirror that is not connected.
func New() *Mirror {
	return &Mirror{
		Nodes:  map[string]clientapi.Node{},
		Counts: map[job.State]int64{},
		jobs:   map[job.ID]*clientapi.Job{},
	}
}

// Job returns the mirror's own copy of a job, or nil.
func (m *Mirror) Job(id job.ID) *clientapi.Job { return m.jobs[id] }

// NewestFirst iterates over all jobs.
func (m *Mirror) NewestFirst() iter.Seq2[int, *Entry] { return slices.Backward(m.sorted) }

// Apply applies an update. The first update of a connection replaces all earlier content.
func (m *Mirror) Apply(u clientapi.Update) {
	if !m.Connected {
		m.reset()
	}
	if u.Overview != nil {
		m.Overview = *u.Overview
	}
	for _, n := range u.Nodes {
		m.Nodes[n.Name] = n
	}
	for _, name := range u.GoneNodes {
		delete(m.Nodes, name)
	}
	for _, j := range u.Jobs {
		m.putJob(j)
	}
	for _, id := range u.GoneJobs {
		m.unindexJob(id)
	}
	if len(u.GoneJobs) > 0 {
		m.sorted = slices.DeleteFunc(m.sorted, func(e *Entry) bool { return m.jobs[e.Ref.Job] == nil })
	}
	if len(u.Nodes)+len(u.GoneNodes) > 0 {
		m.NodesRev++
	}
	if len(u.Jobs)+len(u.GoneJobs) > 0 {
		m.JobsRev++
	}
}

// Disconnect records that updates have stopped. The content stays, so that it can still be shown.
func (m *Mirror) Disconnect(reason string, now time.Time) {
	if m.Connected {
		m.DisconnectedAt = now
	}
	m.Connected = false
	m.DisconnectReason = reason
}

// reset empties the mirror for a new connection.
func (m *Mirror) reset() {
	fresh := New()
	fresh.NodesRev, fresh.JobsRev = m.NodesRev+1, m.JobsRev+1
	fresh.Server = m.Server
	fresh.Loaded, fresh.Connected = true, true
	*m = *fresh
}

func (m *Mirror) putJob(j clientapi.Job) {
	id := j.Ref.Job
	m.unindexJob(id)
	i, known := slices.BinarySearchFunc(m.sorted, id, func(e *Entry, id job.ID) int { return cmp.Compare(e.Ref.Job, id) })
	if !known {
		m.sorted = slices.Insert(m.sorted, i, &Entry{})
	}
	*m.sorted[i] = Entry{Job: j}
	m.jobs[id] = &m.sorted[i].Job
	m.count(&j, +1)
}

func (m *Mirror) count(j *clientapi.Job, sign int64) {
	if j.Tasks == nil {
		m.Counts[j.State] += sign
		return
	}
	for state, tasks := range j.Tasks.Counts {
		m.Counts[state] += sign * tasks
	}
}

// unindexJob removes a job from jobs and Counts, but not from sorted.
func (m *Mirror) unindexJob(id job.ID) {
	if old := m.jobs[id]; old != nil {
		m.count(old, -1)
		delete(m.jobs, id)
	}
}
