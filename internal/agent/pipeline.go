package agent

import (
	"slices"
	"time"

	"hecate/exec"
	"hecate/internal/job"
)

// failuresInARow ends a pipeline, so that a node on which everything fails does not eat all that was sent ahead.
const failuresInARow = 3

// pipeline is attempts that take turns in the same slots, in the order in which they were offered.
// The agent's mu guards it.
type pipeline struct {
	members  []*attempt
	failures int
}

type pipelineKey struct {
	store string
	id    job.Pipeline
}

func (at *attempt) pipelineKey() pipelineKey { return pipelineKey{at.Store, at.Pipeline} }

// rides reports whether the attempt waits for the slots of one before it.
func (at *attempt) rides() bool { return at.pipeline != nil && at.pipeline.members[0] != at }

func (a *agent) joinPipeline(at *attempt) {
	if at.Pipeline == 0 {
		return
	}
	if a.pipelines[at.pipelineKey()] == nil {
		a.pipelines[at.pipelineKey()] = &pipeline{}
	}
	at.pipeline = a.pipelines[at.pipelineKey()]
	at.pipeline.members = append(at.pipeline.members, at)
}

// leavePipeline passes the slots on to the next. It reports whether there is none, so that they are free.
func (a *agent) leavePipeline(at *attempt) (last bool) {
	c := at.pipeline
	if c == nil {
		return true
	}
	if at.patience != nil {
		at.patience.Stop()
	}
	at.pipeline, c.members = nil, slices.DeleteFunc(c.members, func(member *attempt) bool { return member == at })
	if len(c.members) == 0 {
		delete(a.pipelines, at.pipelineKey())
		return true
	}
	if next := c.members[0]; next.recorded && !next.launched {
		a.launch(next)
	}
	return false
}

// launch runs an attempt that is in the journal: at once, or when its turn comes.
func (a *agent) launch(at *attempt) {
	switch at.recorded = true; {
	case a.ctx.Err() != nil:
	case !at.rides():
		at.launched, at.turnAt = true, time.Now()
		a.tasks.Go(func() { a.run(at) })
	default:
		at.patience = time.AfterFunc(at.Patience, func() { a.giveBackFrom(at) })
	}
}

// giveBackFrom gives back an attempt that still waits for its turn, with all behind it.
func (a *agent) giveBackFrom(at *attempt) {
	a.orders.Lock()
	defer a.orders.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	if at.rides() && a.ctx.Err() == nil {
		a.giveBack(at.pipeline.members[slices.Index(at.pipeline.members, at):], nil)
	}
}

// breakUp counts an ending against the attempt's pipeline, and gives the rest back if it is one failure too many.
// It is called before the attempt leaves, so that none of them starts.
func (a *agent) breakUp(at *attempt, result exec.Result) {
	a.mu.Lock()
	var next *attempt
	if c := at.pipeline; c != nil && result.Ending == exec.Exited && result.Code == 0 {
		c.failures = 0
	} else if c != nil {
		if c.failures++; c.failures >= failuresInARow && len(c.members) > 1 {
			next = c.members[1]
		}
	}
	a.mu.Unlock()
	if next != nil {
		a.giveBackFrom(next)
	}
}
