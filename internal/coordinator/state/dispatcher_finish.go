package state

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// tailsPerArray is how many of an array's failures have the end of their log kept in the store.
const tailsPerArray = 100

// ending describes an attempt that reached its own end. The unit's run has its result.
type ending struct {
	unit    unit
	attempt *attempt
	state   job.State
	// how words the ending. It is empty for a plain success.
	how string
	// turn is how long a task that was sent ahead held its slots.
	turn time.Duration
	// cold is set if its time may include filling a kept directory.
	cold bool
}

// unused reports whether the attempt was ended because its user had left it. Another attempt would fare no better.
func (e ending) unused() bool {
	result := e.unit.run.Result
	return result != nil && (result.Ending == exec.Idle || result.Ending == exec.InputLost)
}

// finish takes the result of an attempt.
func (d *Dispatcher) finish(a *attempt, status agentapi.Status) {
	if !a.Phase.Begun() && status.Elapsed > 0 {
		d.begin(a, status)
	}
	u, ok := a.unit()
	a.result = status.Result
	d.untrack(a)
	d.effects.releaseAfterCommit(a.node, a.Key)
	if !ok { // its job has been retried without it
		if e := d.jobs.get(a.Job); e != nil && status.Wrote {
			d.files.addPlace(e, a, true)
			d.files.collect(e)
		}
		return
	}
	result := resultOf(status)
	if trouble := a.saving.trouble(); trouble != "" {
		result.Note = strings.TrimPrefix(result.Note+"; "+trouble, "; ")
	}
	if lacksPython(u.request(), status) {
		result.Note = strings.TrimPrefix(result.Note+"; --python builds the project's Python environment on the node", "; ")
	}
	if a.Gang > 0 {
		d.partEnded(u, a, result, status)
		return
	}
	u.run.Result, u.run.LogSize, u.run.Setup = &result, status.LogSize, status.Setup
	u.recordGPU(status.GPU, a.node)
	end := ending{unit: u, attempt: a, turn: status.Turn, cold: status.Cold}
	end.state, end.how = stateAfter(result, a.Limits)
	if result.Ending == exec.TimedOut && a.Retimed && result.Work+time.Second < a.Time {
		end.how = "stopped at its old time limit, before the new one had reached " + a.node.Name
	}
	d.notePlace(u, a, status.Wrote)
	d.keepTail(end, status)
	d.settle(end, status.Tail)
}

func resultOf(status agentapi.Status) exec.Result {
	result := *status.Result
	result.Note, result.Signal = text.Clip(result.Note, maxNote), text.Clip(result.Signal, 20)
	return result
}

// settle ends the unit of an attempt that has its result, or queues it again.
func (d *Dispatcher) settle(end ending, tail []joblog.Chunk) {
	u, a, result := end.unit, end.attempt, *end.unit.run.Result
	if u.job.isArray() {
		u.job.addToTotals(result)
	}
	switch {
	case u.ended():
		d.attemptGone(u)
	case a.Requeue:
		d.queue.again(u, job.Cancelled, "requeued", func(next *store.Run) { next.Interrupted = true })
	case result.Ending == exec.Refused:
		d.refusedBySlurm(u, a.node, result.Note)
	case result.Ending == exec.Preempted && (a.GivesWay != "" || u.request().Options.Preemptible):
		d.queue.gaveWay(u, cmp.Or(a.GivesWay, "another job of the cluster"))
	default:
		d.endOrRetry(end, tail)
	}
}

var pythonNotFound = text.NewPattern(`\b(python[0-9.]*|pip3?|pytest|jupyter|torchrun): (command )?not found`)

// lacksPython reports whether an attempt has failed for want of a program that --python would have given it.
func lacksPython(r *jobspec.Request, status agentapi.Status) bool {
	const notFound = 127
	return status.Result.Code == notFound && r.Files.Toolset().Kind == "" &&
		slices.ContainsFunc(status.Tail, func(chunk joblog.Chunk) bool { return pythonNotFound().Match(chunk.Data) })
}

func (d *Dispatcher) endOrRetry(end ending, tail []joblog.Chunk) {
	u, result := end.unit, end.unit.run.Result
	if end.attempt.Pipeline != 0 && result.Ending == exec.Exited {
		u.job.pipelines.recordPace(end.attempt.node, max(0, result.Work))
	}
	for _, observer := range d.observers {
		observer.attemptEnded(end)
	}
	// A load test's job is forgotten at once, so its log cannot be read later.
	unstartable := result.Ending == exec.Exited && result.Note != "" // its log only repeats the note
	if u.job.Request.LoadTest && end.state == job.Failed && !unstartable && len(tail) > 0 {
		said := text.Clip(text.LastLine(string(tail[len(tail)-1].Data)), maxNote)
		end.how += onlyIf(said != "", ": "+said)
	}
	switch r := u.request(); {
	case end.unused() || r.Shell || r.Fed:
		d.queue.end(u, end.state, cmp.Or(end.how, u.run.Reason))
	case end.state == job.Lost && u.mayFailOver():
		d.queue.failOver(u, end.how)
	case end.state != job.Done && end.state != job.Cancelled && u.run.Retried < r.Options.Retries:
		d.queue.retryLater(u, end.state, end.how)
	default:
		d.queue.end(u, end.state, cmp.Or(end.how, u.run.Reason))
	}
}

// recordGPU keeps what an attempt did with its cards, and adds that to its array's totals.
func (u unit) recordGPU(reported *job.GPUUse, n *node) {
	if u.run.GPU = clipped(reported); reported == nil || !u.isTask() {
		return
	}
	forArray := clipped(reported)
	for i := range forArray.Cards {
		forArray.Cards[i] += " on " + n.Name
	}
	u.job.GPU = u.job.GPU.Plus(*forArray)
}

// clipped returns a copy of what a node reports of its cards, with their names cut short. use may be nil.
func clipped(use *job.GPUUse) *job.GPUUse {
	if use == nil {
		return nil
	}
	clip := *use
	clip.Cards = nil
	for _, card := range use.Cards {
		clip.Cards = append(clip.Cards, text.Clip(card, 80))
	}
	return &clip
}

// notePlace records whether a finished attempt left files.
func (d *Dispatcher) notePlace(u unit, a *attempt, wrote bool) {
	e := u.job
	if wrote {
		d.files.addPlace(e, a, true)
		return
	}
	if !a.ownsPlace() {
		return
	}
	e.dropPlace(a)
	if e.wantsResults() && u.started() && !u.isTask() {
		e.Notes = []string{NoMatch(a.node.Name)}
	} else if e.wantsResults() && u.run.Result.Code == 0 && u.run.Result.Ending == exec.Exited {
		e.addNotes(u.task, NoMatch(a.node.Name))
	}
}

// keepTail saves the end of a finished attempt's log. An array keeps only those of its first failures.
func (d *Dispatcher) keepTail(end ending, status agentapi.Status) {
	e := end.unit.job
	tail := joblog.Slice(status.Tail, status.LogSize-joblog.TailSize, status.LogSize)
	if len(tail) == 0 {
		return
	}
	if e.isArray() {
		if end.state == job.Done || e.Array.Tails >= tailsPerArray {
			return
		}
		e.Array.Tails++
	}
	d.effects.pending.tails = append(d.effects.pending.tails, store.Tail{Key: end.attempt.Key, Chunks: tail})
}

// stateAfter returns the state that a result leads to, and words for it. A plain success has no words.
func stateAfter(r exec.Result, limits job.Limits) (state job.State, how string) {
	switch {
	case r.Ending == exec.Lost:
		return job.Lost, r.Note
	case r.Ending == exec.OutOfMemory || r.Ending == exec.Preempted:
		return job.Failed, r.Note
	case r.Ending == exec.TimedOut && limits.Time == 0:
		state, how = job.Timeout, "stopped at the cluster's time limit"
	case r.Ending == exec.TimedOut:
		state, how = job.Timeout, "stopped at its time limit of "+units.Duration(limits.Time)
	case r.Ending == exec.Idle:
		state, how = job.Timeout, "stopped after being idle for "+units.Duration(limits.Idle)
	case r.Ending == exec.InputLost:
		state, how = job.Failed, "stopped because its input was cut short"
	case r.Ending == exec.Cancelled:
		state, how = job.Cancelled, "cancelled"
	case r.Signal != "":
		state, how = job.Failed, "killed by "+r.Signal
	case r.Code != 0 || r.Ending != exec.Exited:
		state, how = job.Failed, "exit "+strconv.Itoa(r.Code)
	default:
		return job.Done, r.Note
	}
	return state, how + onlyIf(r.Note != "", ": "+r.Note)
}
