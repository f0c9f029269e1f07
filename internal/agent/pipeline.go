package agent

import (
	"slices"
	"time"

	"hecate/exec"
	"hecate/internal/job"
)

// maxFailuresInARow ends a pipeline, so that a node where everything fails does not use up all the tasks sent ahead.
const maxFailuresInARow = 3

// pipeline is a list of attempts that take turns in the same slots, in the order in which they were offered.
// The registry's mu guards it.
type pipeline struct {
	members  []*attempt
	failures int
	// ended holds the results that are not in the journal yet.
	ended []outcome
	// taskTime is how long the last member ran, and syncTime how long the last batch waited for the journal.
	taskTime, syncTime time.Duration
}

type pipelineKey struct {
	store string
	id    job.Pipeline
}

func (at *attempt) pipelineKey() pipelineKey { return pipelineKey{at.Store, at.Pipeline} }

// awaitsTurn reports whether the attempt is waiting for the slots of an earlier one in its pipeline.
func (at *attempt) awaitsTurn() bool { return at.pipeline != nil && at.pipeline.members[0] != at }

func (a *agent) joinPipeline(at *attempt) {
	if at.Pipeline == 0 {
		return
	}
	key := at.pipelineKey()
	if a.pipelines[key] == nil {
		a.pipelines[key] = &pipeline{}
	}
	at.pipeline = a.pipelines[key]
	at.pipeline.members = append(at.pipeline.members, at)
}

// leavePipeline passes the attempt's slots to the next member. It reports whether there is none, so that the slots
// are free. The caller holds mu.
func (a *agent) leavePipeline(at *attempt) (freed bool) {
	p := at.pipeline
	if p == nil {
		return true
	}
	if at.turnTimer != nil {
		at.turnTimer.Stop()
	}
	at.pipeline = nil
	p.members = slices.DeleteFunc(p.members, func(member *attempt) bool { return member == at })
	if len(p.members) == 0 {
		delete(a.pipelines, at.pipelineKey())
		return true
	}
	if next := p.members[0]; next.recorded && !next.launched {
		a.launch(next)
	}
	return false
}

// launch runs an attempt that is in the journal: at once, or when its turn comes. The caller holds mu.
func (a *agent) launch(at *attempt) {
	at.recorded = true
	if a.ctx.Err() != nil {
		return
	}
	if at.awaitsTurn() {
		at.turnTimer = time.AfterFunc(at.TurnTimeout, func() { a.giveBackFrom(at) })
		return
	}
	at.launched = true
	at.turnAt = time.Now()
	a.goroutines.Go(func() { a.run(at) })
}

// giveBackFrom gives back an attempt that is still waiting for its turn, and all the attempts behind it.
func (a *agent) giveBackFrom(at *attempt) {
	a.ordersMu.Lock()
	defer a.ordersMu.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	if at.awaitsTurn() && a.ctx.Err() == nil {
		a.giveBack(at.pipeline.members[slices.Index(at.pipeline.members, at):], nil)
	}
}

// countFailure tracks consecutive failures in the attempt's pipeline, and gives the other members back at the limit.
// It must be called before the attempt leaves the pipeline, so that none of them starts.
func (a *agent) countFailure(at *attempt, result exec.Result) {
	a.mu.Lock()
	var next *attempt
	switch p := at.pipeline; {
	case p == nil:
	case result.Ending == exec.Exited && result.Code == 0:
		p.failures = 0
	default:
		p.failures++
		if p.failures >= maxFailuresInARow && len(p.members) > 1 {
			next = p.members[1]
		}
	}
	a.mu.Unlock()
	if next != nil {
		a.giveBackFrom(next)
	}
}
