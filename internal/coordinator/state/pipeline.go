package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/route"
)

const (
	// pipelineLife is how long a pipeline is given more tasks. Its slots then go back to the queue, and to other coordinators.
	pipelineLife = 2 * time.Second
	// leastLead covers the time for which an agent gathers results, and a busy moment here.
	leastLead = 100 * time.Millisecond
	mostLead  = time.Second
	// mostAhead bounds one pipeline, and mostAheadInAll one array's together: a power cut makes all of a node's lost.
	mostAhead      = 256
	mostAheadInAll = 8192
	// startCost is about what a node spends on a task besides its work.
	startCost = 300 * time.Microsecond
)

// pipeline is tasks of one array that take turns in the same slots of a node. Short tasks would
// otherwise leave those slots idle for a round trip and two commits each. The router places the
// first, and the rest are sent ahead to follow it. The agent gives back any that wait too long.
type pipeline struct {
	// members are in the order in which they run.
	members []*attempt
	// until is when it closes. One that has rivals for its slots is filled once.
	until  time.Time
	filled bool
}

// pipelines is what an array keeps to fill its own.
type pipelines struct {
	open []*pipeline
	// pace is how long its tasks have lately taken on each node.
	pace map[*node]time.Duration
}

// rides reports whether an attempt waits for the slots of one before it.
func (a *attempt) rides() bool { return a.pipeline != nil && a.pipeline.members[0] != a }

// pipelineFor returns the id of a new pipeline for a unit that the router has placed, or zero if nothing may follow it.
func (s *State) pipelineFor(u unit, d *route.Decision) job.Pipeline {
	if u.task == job.Whole || u.Own != nil || d.Executor != route.SSH || len(d.Cards) > 0 {
		return 0
	}
	s.lastPipeline = max(s.lastPipeline+1, job.Pipeline(s.now.UnixNano())) // unlike any of an earlier coordinator
	return s.lastPipeline
}

// join puts an attempt at the end of its pipeline, if it has one. e is nil if its job has gone on without it.
func (a *attempt) join(e *entry) {
	if a.Pipeline == 0 {
		return
	}
	if a.pipeline = a.node.pipelines[a.Pipeline]; a.pipeline == nil {
		a.pipeline = &pipeline{until: a.Placed.Add(pipelineLife)}
		a.node.pipelines[a.Pipeline] = a.pipeline
		if e != nil {
			e.open = append(e.open, a.pipeline)
		}
	}
	a.pipeline.members = append(a.pipeline.members, a)
}

// leave is the inverse of join. It reports whether that frees the attempt's slots.
func (a *attempt) leave() bool {
	c := a.pipeline
	if c == nil {
		return true
	}
	a.pipeline, c.members = nil, slices.DeleteFunc(c.members, func(member *attempt) bool { return member == a })
	if len(c.members) == 0 {
		delete(a.node.pipelines, a.Pipeline)
	}
	return len(c.members) == 0
}

// atOnce returns how many of an array's attempts can be running.
func (e *entry) atOnce() (count int) {
	counted := map[*pipeline]bool{}
	for _, a := range e.attempts {
		if a.pipeline == nil || !counted[a.pipeline] {
			count, counted[a.pipeline] = count+1, true
		}
	}
	return count
}

// timed notes how long a task took on a node.
func (c *pipelines) timed(n *node, work time.Duration) {
	if c.pace == nil {
		c.pace = map[*node]time.Duration{}
	}
	last := cmp.Or(c.pace[n], work+startCost)
	c.pace[n] = last + (work+startCost-last)/8
}

// lead is how much work a node needs in hand so as not to run dry before more arrives.
func (n *node) lead() time.Duration { return min(leastLead+3*n.lag, mostLead) }

// sendAhead fills the pipelines of every array whose tasks have proved short.
func (s *State) sendAhead() {
	for _, e := range s.arrays {
		e.open = slices.DeleteFunc(e.open, func(c *pipeline) bool { return len(c.members) == 0 || s.now.After(c.until) })
		if len(e.pace) > 0 && len(e.open) > 0 && e.State == job.Running && e.held == "" && s.fill(e) {
			s.review(e)
		}
	}
}

// fill reports whether it placed anything.
func (s *State) fill(e *entry) (placed bool) {
	returned, retrying := s.returned(e)
	share := (e.Array.Todo.Len() + int64(len(returned)+len(e.open)-1)) / int64(len(e.open))
	var rivals map[string]bool
	for _, c := range e.open {
		last := c.members[len(c.members)-1]
		n, pace := last.node, e.pace[last.node]
		if pace == 0 || pace > 4*n.lead() || len(n.failures) >= failuresInARow || last.recalling {
			continue
		}
		wanted := int(min(int64(min(int(n.lead()/pace)+1, mostAhead, mostAheadInAll/len(e.open)+1)+1-len(c.members)), share))
		if wanted <= 0 {
			continue
		}
		if rivals == nil {
			rivals = s.queue.Rivals(e.ID)
		}
		// A job with a time limit may have been let in on the strength of it.
		if contested := retrying || rivals[n.Name] || len(n.others) > 0; contested && (c.filled || last.Time > 0) || !s.stillFits(e, last) {
			continue
		}
		for c.filled = true; wanted > 0 && len(returned)+len(e.Array.Todo) > 0; wanted-- {
			var u unit
			if len(returned) > 0 {
				u, returned = returned[0], returned[1:]
			} else {
				u = s.firstToDo(e)
			}
			s.sendAfter(last, u, 2*(n.lead()+pace))
			placed = true
		}
	}
	return placed
}

// returned lists the tasks that a node has given back, in order. retrying says that one which failed waits for the router.
func (s *State) returned(e *entry) (units []unit, retrying bool) {
	if len(e.tasks) == len(e.attempts) {
		return nil, false
	}
	for _, task := range slices.Sorted(maps.Keys(e.tasks)) {
		if run := e.tasks[task]; run.State != job.Queued || e.attempts[task] != nil || s.now.Before(run.NotBefore) {
			continue
		} else if len(run.Earlier) == 0 && run.Own == nil {
			units = append(units, e.task(task, run))
		} else {
			retrying = true
		}
	}
	return units, retrying
}

// stillFits reports whether the router would put the array's next task where this attempt is, were its slots free.
func (s *State) stillFits(e *entry, a *attempt) bool {
	j, n := e.whole().routable(), s.routable(a.node)
	if n.SlotsUsed -= a.Slots; n.FreeMemory != nil {
		*n.FreeMemory += a.Memory
	}
	d := route.Decide(route.Swarm{Table: s.table, Nodes: []route.Node{n}}, j)
	return !a.node.leaving && d.Action == route.Run && d.Executor == a.Executor && len(d.Cards) == 0 && j.Slots() == a.Slots && j.Memory == a.Memory && j.Time == a.Time
}

func (s *State) sendAfter(before *attempt, u unit, patience time.Duration) {
	placement := before.Placement
	placement.Ref, placement.Attempt, placement.Patience, placement.Cancel = u.ref(), u.Attempt, patience, false
	fresh := u.tasks[u.task] == nil
	s.assign(u, &attempt{node: before.node, Placement: placement}, sentAhead)
	if fresh {
		delete(s.pending.tasks, u.ref()) // its placement says it all
	}
}

const sentAhead = "[rule] sent ahead, behind another of its array"

// restoreAhead makes up the run of a task that was sent ahead, and of which only the placement was saved.
func (s *State) restoreAhead(p store.Placement) {
	if e, n := s.jobs[p.Job], s.nodeByID(p.NodeID); e != nil && n != nil && p.Patience > 0 && !p.Cancel && e.tasks[p.Task] == nil {
		s.activate(e.task(p.Task, &store.Run{
			State: job.Queued, Attempt: p.Attempt, Queued: e.Queued, Node: n.Name, NodeID: n.ID, Executor: p.Executor, Reason: sentAhead,
		}))
	}
}
