package ui

import (
	"cmp"
	"errors"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// mirror is the console's copy of the swarm.
type mirror struct {
	overview clientapi.Overview
	nodes    map[string]clientapi.Node
	jobs     map[job.ID]*clientapi.Job
	counts   map[job.State]int
	// byAge has the same jobs, oldest first.
	byAge []*listed
	// nodesRev and jobsRev rise with every change, so that what is derived can be kept until then.
	nodesRev, jobsRev int

	loaded, connected bool
	// trouble says why it is not connected, since lostAt.
	trouble string
	lostAt  time.Time
}

// listed is a job with the words that a filter looks among, once one has.
type listed struct {
	clientapi.Job
	words string
}

func newMirror() mirror {
	return mirror{nodes: map[string]clientapi.Node{}, jobs: map[job.ID]*clientapi.Job{}, counts: map[job.State]int{}}
}

func (m *mirror) apply(u clientapi.Update) {
	if !m.connected { // a new connection starts from nothing
		fresh := newMirror()
		fresh.nodesRev, fresh.jobsRev, fresh.loaded, fresh.connected = m.nodesRev+1, m.jobsRev+1, true, true
		*m = fresh
	}
	if u.Overview != nil {
		m.overview = *u.Overview
	}
	for _, n := range u.Nodes {
		m.nodes[n.Name] = n
	}
	for _, name := range u.GoneNodes {
		delete(m.nodes, name)
	}
	for _, j := range u.Jobs {
		m.putJob(j)
	}
	for _, id := range u.GoneJobs {
		m.dropJob(id)
	}
	if len(u.GoneJobs) > 0 {
		m.byAge = slices.DeleteFunc(m.byAge, func(l *listed) bool { return m.jobs[l.Ref.Job] == nil })
	}
	m.nodesRev += min(1, len(u.Nodes)+len(u.GoneNodes))
	m.jobsRev += min(1, len(u.Jobs)+len(u.GoneJobs))
}

func (m *mirror) putJob(j clientapi.Job) {
	m.dropJob(j.Ref.Job)
	i, known := slices.BinarySearchFunc(m.byAge, j.Ref.Job, func(l *listed, id job.ID) int { return cmp.Compare(l.Ref.Job, id) })
	if !known {
		m.byAge = slices.Insert(m.byAge, i, &listed{})
	}
	*m.byAge[i] = listed{Job: j}
	m.jobs[j.Ref.Job] = &m.byAge[i].Job
	m.counts[j.State]++
}

func (m *mirror) dropJob(id job.ID) {
	if old := m.jobs[id]; old != nil {
		m.counts[old.State]--
		delete(m.jobs, id)
	}
}

func (m *mirror) lose(trouble string, now time.Time) {
	if m.connected {
		m.lostAt = now
	}
	m.connected, m.trouble = false, trouble
}

// watch keeps the mirror up to date. It starts the coordinator again if that was
// killed, but waits for one that was stopped on purpose.
func (c *console) watch() {
	const pause = 300 * time.Millisecond
	for first := true; c.ctx.Err() == nil; first = false {
		trouble := "the coordinator was stopped; submitting a job, or any hecate command, starts it"
		if first || !c.client.Stopped() {
			err := client.Each(c.ctx, c.client, clientapi.Watch, wire.None{}, func(u clientapi.Update) error {
				c.post(func() { c.swarm.apply(u) })
				return nil
			})
			if trouble = "the coordinator went away; reconnecting"; err != nil && !errors.Is(err, wire.ErrBroken) {
				trouble = err.Error()
			}
			if first && err != nil && wire.AsError(err).Kind == wire.Invalid {
				c.send(result(func() tea.Cmd {
					c.fatal = err
					return tea.Quit
				}))
				return
			}
		}
		c.post(func() { c.swarm.lose(trouble, c.now) })
		time.Sleep(pause)
	}
}
