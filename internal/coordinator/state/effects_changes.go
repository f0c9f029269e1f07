package state

import (
	"maps"
	"slices"

	"hecate/internal/capacity"
	"hecate/internal/coordinator/store"
	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/route"
)

// changes is what one transaction saves, and the messages that must wait until it has committed.
type changes struct {
	meta      bool
	nodes     map[string]*node // nil for one to delete
	jobs      map[job.ID]*entry
	requests  map[job.ID]bool
	decisions map[job.ID]*route.Decision
	tasks     map[job.Ref]*store.Run
	// rewound holds the arrays whose unsuccessful tasks are to be deleted.
	rewound  map[job.ID]bool
	attempts map[*attempt]bool
	tails    []store.Tail
	// erased holds the jobs whose tails are to be deleted.
	erased map[job.ID]bool

	history         map[historyKey][]store.Timing
	buckets         map[capacity.Key]*capacity.Bucket // nil for one to delete
	findings        []findings.Finding
	droppedFindings []findings.ID

	releases    []release
	settlements []settlement
}

// release lets an agent forget an attempt's result.
type release struct {
	node *node
	key  job.Key
}

// settlement lets an agent delete an owner's results.
type settlement struct {
	node  *node
	owner string
}

func newChanges() *changes {
	return &changes{
		nodes: map[string]*node{}, jobs: map[job.ID]*entry{}, requests: map[job.ID]bool{},
		decisions: map[job.ID]*route.Decision{}, tasks: map[job.Ref]*store.Run{}, rewound: map[job.ID]bool{},
		attempts: map[*attempt]bool{}, history: map[historyKey][]store.Timing{},
		buckets: map[capacity.Key]*capacity.Bucket{}, erased: map[job.ID]bool{},
	}
}

func (c *changes) empty() bool {
	records := len(c.nodes) + len(c.jobs) + len(c.attempts) + len(c.tails) + len(c.erased)
	statistics := len(c.history) + len(c.buckets) + len(c.findings) + len(c.droppedFindings)
	return !c.meta && records+statistics+len(c.releases)+len(c.settlements) == 0
}

func (c *changes) merge(later *changes) {
	c.meta = c.meta || later.meta
	for id := range later.rewound {
		c.rewind(id)
	}
	maps.Copy(c.tasks, later.tasks)
	maps.Copy(c.nodes, later.nodes)
	maps.Copy(c.jobs, later.jobs)
	maps.Copy(c.requests, later.requests)
	maps.Copy(c.decisions, later.decisions)
	maps.Copy(c.attempts, later.attempts)
	maps.Copy(c.erased, later.erased)
	maps.Copy(c.history, later.history)
	maps.Copy(c.buckets, later.buckets)
	c.tails = append(c.tails, later.tails...)
	c.findings = append(c.findings, later.findings...)
	c.droppedFindings = append(c.droppedFindings, later.droppedFindings...)
	c.releases = append(c.releases, later.releases...)
	c.settlements = append(c.settlements, later.settlements...)
}

// rewind forgets the tasks of an array that did not succeed.
func (c *changes) rewind(id job.ID) {
	c.rewound[id] = true
	forgetUnsuccessful(c.tasks, id)
}

func forgetUnsuccessful(runs map[job.Ref]*store.Run, array job.ID) {
	maps.DeleteFunc(runs, func(ref job.Ref, run *store.Run) bool { return ref.Job == array && run.State != job.Done })
}

// batch copies the changed records as they are now.
func (c *changes) batch(meta store.Meta) store.Batch {
	b := store.Batch{Findings: c.findings, DropFindings: c.droppedFindings, Buckets: c.buckets}
	if c.meta {
		b.Meta = &meta
	}
	for name, n := range c.nodes {
		if n == nil {
			b.DropNodes = append(b.DropNodes, name)
		} else {
			b.Nodes = append(b.Nodes, n.Node)
		}
	}
	c.batchJobs(&b)
	for a := range c.attempts {
		if a.gone {
			b.DropAttempts = append(b.DropAttempts, a.Placement)
		} else {
			b.Attempts = append(b.Attempts, a.Placement)
		}
	}
	for key, runs := range c.history {
		b.History = append(b.History, store.History{Type: key.jobType, Node: key.node, Runs: runs})
	}
	return b
}

// batchJobs relies on a job being in c.jobs whenever one of its tasks or tails is in c.
func (c *changes) batchJobs(b *store.Batch) {
	for id, e := range c.jobs {
		if !e.listed {
			b.DropJobs = append(b.DropJobs, id)
			continue
		}
		change := store.JobChange{ID: id, Status: e.Status, Decision: c.decisions[id], Summary: e.summary}
		if c.requests[id] {
			change.Request = e.Request
		}
		b.Jobs = append(b.Jobs, change)
	}
	for ref, run := range c.tasks {
		if e := c.jobs[ref.Job]; e.listed {
			b.Tasks = append(b.Tasks, store.Task{Ref: ref, Run: *run, Live: e.tasks[ref.Task] != nil})
		}
	}
	for _, tail := range c.tails {
		if c.jobs[tail.Key.Job].listed && !c.erased[tail.Key.Job] {
			b.Tails = append(b.Tails, tail)
		}
	}
	b.DropTails = slices.Collect(maps.Keys(c.erased))
	b.DropFailures = slices.Collect(maps.Keys(c.rewound))
}
