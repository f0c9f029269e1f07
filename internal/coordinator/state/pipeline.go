package state

import (
	"cmp"
	"slices"
	"time"
)

const (
	// pipelineLife is how long a pipeline is given more tasks. Its slots then return to the queue, and to other
	// coordinators.
	pipelineLife = 2 * time.Second
	// minLead covers the time for which an agent batches results, and a busy moment in the coordinator.
	minLead = 100 * time.Millisecond
	maxLead = time.Second
	// startCost is about what a node spends on a task besides its work.
	startCost = 300 * time.Microsecond
)

// pipeline is tasks of one array that take turns in the same slots of a node. Without it, each short task would
// leave those slots idle for a round trip and two commits. The router places the first task, and the rest are sent
// ahead to wait behind it. The agent gives back any that wait too long.
type pipeline struct {
	// members are in the order in which they run.
	members  []*attempt
	closesAt time.Time
	// filled is set once tasks have been sent ahead. If other jobs wait for its slots, it is filled only once.
	filled bool
}

func (p *pipeline) last() *attempt { return p.members[len(p.members)-1] }

// pipelines is what an array keeps in order to fill its pipelines.
type pipelines struct {
	open []*pipeline
	// pace is a moving mean of how long the array's tasks take on each node.
	pace map[*node]time.Duration
}

func (p *pipelines) recordPace(n *node, work time.Duration) {
	if p.pace == nil {
		p.pace = map[*node]time.Duration{}
	}
	last := cmp.Or(p.pace[n], work+startCost)
	p.pace[n] = last + (work+startCost-last)/8
}

// lead is how much work a node must have in hand, so that it does not run dry before more arrives.
func (n *node) lead() time.Duration { return min(minLead+3*n.lag, maxLead) }

// waitsItsTurn reports whether an attempt waits in a pipeline for the slots of an earlier one.
func (a *attempt) waitsItsTurn() bool { return a.pipeline != nil && a.pipeline.members[0] != a }

// joinPipeline puts an attempt at the end of its pipeline, if it has one.
func (a *attempt) joinPipeline() {
	if a.Pipeline == 0 {
		return
	}
	a.pipeline = a.node.pipelines[a.Pipeline]
	if a.pipeline == nil {
		a.pipeline = &pipeline{closesAt: a.Placed.Add(pipelineLife)}
		a.node.pipelines[a.Pipeline] = a.pipeline
		if e := a.entry; e != nil {
			e.pipelines.open = append(e.pipelines.open, a.pipeline)
		}
	}
	a.pipeline.members = append(a.pipeline.members, a)
}

// leavePipeline reports whether the attempt was the last user of its slots.
func (a *attempt) leavePipeline() (freed bool) {
	p := a.pipeline
	if p == nil {
		return true
	}
	a.pipeline = nil
	p.members = slices.DeleteFunc(p.members, func(member *attempt) bool { return member == a })
	if len(p.members) > 0 {
		return false
	}
	delete(a.node.pipelines, a.Pipeline)
	return true
}

// concurrentAttempts returns how many of an array's attempts can be running at once.
func (e *entry) concurrentAttempts() (count int) {
	counted := map[*pipeline]bool{}
	for _, a := range e.attempts {
		if a.pipeline == nil || !counted[a.pipeline] {
			counted[a.pipeline] = true
			count++
		}
	}
	return count
}
