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

// journal tracks what has yet to be saved. One batch is in flight at a time, and
// all that changes meanwhile goes into the next.
type journal struct {
	pending  *changes
	inFlight *changes
	// taken counts the batches handed out, and saved is the last that is on disk.
	taken, saved Mark
	storeError   error
}

// Mark numbers batches.
type Mark int64

type changes struct {
	meta      bool
	nodes     map[string]bool
	jobs      map[job.ID]bool
	requests  map[job.ID]bool
	decisions map[job.ID]*route.Decision
	tasks     map[job.Ref]*store.Run
	rewound   map[job.ID]bool
	attempts  map[*attempt]bool
	history   map[historyKey]bool
	tails     []store.Tail

	findings        []findings.Finding
	droppedFindings []findings.ID
	buckets         map[capacity.Key]*capacity.Bucket
	// releases wait for the commit, since the agent forgets a result that it is released from.
	releases []release
	// settlements wait for it too, since the agent may then delete results.
	settlements []settlement
}

type settlement struct {
	node  *node
	owner string
}

type release struct {
	node *node
	key  job.Key
}

func newChanges() *changes {
	return &changes{
		nodes: map[string]bool{}, jobs: map[job.ID]bool{}, requests: map[job.ID]bool{}, decisions: map[job.ID]*route.Decision{},
		attempts: map[*attempt]bool{}, history: map[historyKey]bool{}, tasks: map[job.Ref]*store.Run{}, rewound: map[job.ID]bool{},
		buckets: map[capacity.Key]*capacity.Bucket{},
	}
}

func (c *changes) empty() bool {
	return !c.meta && len(c.nodes)+len(c.jobs)+len(c.attempts)+len(c.history)+len(c.tails)+len(c.releases)+len(c.settlements)+len(c.findings)+len(c.droppedFindings)+len(c.buckets) == 0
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
	maps.Copy(c.history, later.history)
	maps.Copy(c.buckets, later.buckets)
	c.findings, c.droppedFindings = append(c.findings, later.findings...), append(c.droppedFindings, later.droppedFindings...)
	c.tails, c.releases = append(c.tails, later.tails...), append(c.releases, later.releases...)
	c.settlements = append(c.settlements, later.settlements...)
}

// rewind forgets an array's tasks that did not succeed.
func (c *changes) rewind(id job.ID) {
	c.rewound[id] = true
	maps.DeleteFunc(c.tasks, func(ref job.Ref, run *store.Run) bool { return ref.Job == id && run.State != job.Done })
}

// Mark returns the batch after which every change so far is on disk.
func (s *State) Mark() Mark {
	if s.pending.empty() {
		return s.taken
	}
	return s.taken + 1
}

// Saved reports whether that batch is on disk, and if not, any error that keeps it off.
func (s *State) Saved(mark Mark) (bool, error) {
	switch {
	case s.saved >= mark:
		return true, nil
	case s.inFlight == nil && s.taken >= mark:
		return false, s.storeError
	}
	return false, nil
}

// TakeBatch returns what is to be saved, if there is any and no batch is in
// flight. Committed must follow. The batch shares nothing that will change.
func (s *State) TakeBatch() (store.Batch, bool) {
	if s.inFlight != nil || s.pending.empty() {
		return store.Batch{}, false
	}
	c := s.pending
	s.inFlight, s.pending, s.taken = c, newChanges(), s.taken+1
	b := store.Batch{Findings: c.findings, DropFindings: c.droppedFindings, Buckets: c.buckets}
	if c.meta {
		b.Meta = new(s.meta)
	}
	for name := range c.nodes {
		if n := s.nodes[name]; n != nil {
			b.Nodes = append(b.Nodes, n.Node)
		} else {
			b.DropNodes = append(b.DropNodes, name)
		}
	}
	s.batchJobs(c, &b)
	for a := range c.attempts {
		if a.gone {
			b.DropAttempts = append(b.DropAttempts, a.Placement)
		} else {
			b.Attempts = append(b.Attempts, a.Placement)
		}
	}
	for key := range c.history {
		b.History = append(b.History, s.history.record(key))
	}
	return b, true
}

func (s *State) batchJobs(c *changes, b *store.Batch) {
	for id := range c.jobs {
		e := s.jobs[id]
		if e == nil {
			b.DropJobs = append(b.DropJobs, id)
			continue
		}
		change := store.JobChange{ID: id, Status: e.Status, Decision: c.decisions[id]}
		if c.requests[id] {
			change.Request = e.Request
		}
		b.Jobs = append(b.Jobs, change)
	}
	for ref, run := range c.tasks {
		if e := s.jobs[ref.Job]; e != nil {
			b.Tasks = append(b.Tasks, store.Task{Ref: ref, Run: *run, Live: e.tasks[ref.Task] != nil})
		}
	}
	b.DropFailures = slices.Collect(maps.Keys(c.rewound))
	b.Tails = slices.DeleteFunc(slices.Clone(c.tails), func(t store.Tail) bool { return s.jobs[t.Key.Job] == nil })
}

// Committed says how the batch in flight fared. After an error its changes go into the next.
func (s *State) Committed(err error) {
	c := s.inFlight
	s.news.Overview = s.news.Overview || (err == nil) != (s.storeError == nil)
	if s.inFlight, s.storeError = nil, err; err != nil {
		c.merge(s.pending)
		s.pending = c
		return
	}
	s.saved = s.taken
	for _, r := range c.releases {
		order := s.tell(r.node)
		order.Release = append(order.Release, r.key)
	}
	for _, settled := range c.settlements {
		if !s.Owes(settled.node.Name, settled.owner) {
			order := s.tell(settled.node)
			order.Settled = append(order.Settled, settled.owner)
		}
	}
	for _, a := range slices.SortedFunc(maps.Keys(c.attempts), (*attempt).compare) {
		s.offer(a)
	}
}

func (s *State) saveNode(n *node) {
	s.pending.nodes[n.Name], n.known = true, nil
	s.showNode(n)
}

func (s *State) showNode(n *node) {
	insert(&s.news.Nodes, n.Name)
	s.needPlan(soon)
}

// save must follow every change to a unit.
func (s *State) save(u unit) {
	if u.task != job.Whole {
		s.pending.tasks[u.ref()] = u.Run
	}
	s.saveJob(u.entry)
}

// saveJob must follow every change to a job.
func (s *State) saveJob(e *entry) {
	s.pending.jobs[e.ID] = true
	insert(&s.news.Jobs, e.ID)
	s.index(e)
}
