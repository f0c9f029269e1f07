package state

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hecate/exec"
	"hecate/internal/coordinator/store"
	"hecate/internal/gang"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/text"
)

// This file takes a gang from its staging to its start, and from the end of its first part to its own.

// advance takes what a part that has not begun says of its meeting, and moves the gang on if all have come as far.
func (d *Dispatcher) advance(a *attempt, status agentapi.Status) {
	if _, ok := a.unit(); !ok || a.Gang == 0 || a.MayStart {
		return
	}
	a.endpoint, a.met = status.Endpoint.Bounded(), status.Met
	parts := a.parts()
	unready := func(part *attempt) bool { return part.endpoint == nil || part.revoking || part.Cancel }
	if len(parts) < a.Gang || slices.ContainsFunc(parts, unready) {
		return
	}
	allMet := !slices.ContainsFunc(parts, func(part *attempt) bool { return !part.met })
	var members []gang.Member
	for _, part := range parts {
		members = append(members, gang.Member{Name: part.node.Name, Slots: part.Slots, Endpoint: *part.endpoint})
	}
	for _, part := range parts {
		if allMet {
			part.MayStart = true
			d.effects.saveAttempt(part)
		} else if !part.introduced {
			part.introduced = true
			order := d.effects.order(part.node)
			order.Meet = append(order.Meet, agentapi.Meeting{Key: part.Key, Members: members})
		}
	}
}

// sendStart lets a part begin, once that decision is on disk.
func (d *Dispatcher) sendStart(a *attempt) {
	if a.MayStart && !a.Phase.Begun() && !a.Cancel && !a.gone && d.effects.isSaved(a) {
		order := d.effects.order(a.node)
		order.Start = append(order.Start, a.Key)
	}
}

// partCutOff deals with a part whose node has gone silent. The other nodes must not stand idle for one that has not begun.
func (d *Dispatcher) partCutOff(a *attempt) {
	switch u, ok := a.unit(); {
	case !ok || u.ended():
	case !a.MayStart: // that may also be why another part has failed to reach it
		d.kill(a)
		d.queue.again(u, job.Cancelled, a.node.Name+" went down before the job started", func(next *store.Run) {
			next.Interrupted = true
		})
	case u.run.Outcome != nil:
		d.concludeGang(u, a)
	case !a.Phase.Begun():
		d.decide(u, a, exec.Result{Ending: exec.Lost, Note: "it went down as the job started"})
		d.concludeGang(u, a)
	}
}

// partEnded takes the end of a part, which has been untracked.
func (d *Dispatcher) partEnded(u unit, a *attempt, result exec.Result, status agentapi.Status) {
	u.editPart(a.Rank, func(p *job.Part) {
		p.Ended, p.Work, p.CPU, p.Memory, p.LogSize = true, result.Work, result.CPU, result.Memory, status.LogSize
		p.GPU = clipped(status.GPU)
	})
	u.run.LogSize, u.run.Setup = u.run.LogSize+status.LogSize, max(u.run.Setup, status.Setup)
	if a.Rank == 0 {
		u.recordGPU(status.GPU, a.node)
	}
	if status.Wrote {
		d.files.addPlace(u.job, a, true)
	} else if a.ownsPlace() && result.Ending != exec.Lost {
		u.job.dropPlace(a)
	}
	d.weigh(u, a, result, status)
	d.concludeGang(u, a)
}

// weigh lets a part's result decide the attempt if it is the first failure, or the end of all that the job runs.
func (d *Dispatcher) weigh(u unit, a *attempt, result exec.Result, status agentapi.Status) {
	state, _ := stateAfter(result, a.Limits)
	isLast := u.attempt() == nil
	if u.run.Outcome != nil || state == job.Done && !isLast && !led(u.request()) {
		return
	}
	if u.request().Options.MPI && state == job.Failed {
		result.Note = cmp.Or(result.Note, text.Clip(gang.FirstFailure(status.Tail), maxNote))
	}
	d.keepTail(ending{unit: u, attempt: a, state: state}, status)
	d.decide(u, a, result)
}

// decide makes a part's result that of its attempt, and ends the other parts.
func (d *Dispatcher) decide(u unit, a *attempt, result exec.Result) {
	u.run.Outcome = &result
	u.editPart(a.Rank, func(p *job.Part) { p.Decided = true })
	d.jobs.saveUnit(u)
	if rest := u.attempt(); rest != nil {
		d.kill(rest)
	}
}

// concludeGang ends an attempt that has been decided, once its parts have ended on all the nodes that can be reached. last
// is the part that has just ended, or gone silent.
func (d *Dispatcher) concludeGang(u unit, last *attempt) {
	if u.run.Outcome == nil || u.attempt().anyConnected() {
		return
	}
	if u.run.Result != nil { // it was concluded without a node that has now returned
		d.attemptGone(u)
		return
	}
	rank, result := decidingPart(u.run.Parts), *u.run.Outcome
	result.CPU = 0
	for _, p := range u.run.Parts { // usage is for each node, as the request is
		result.CPU += p.CPU / time.Duration(len(u.run.Parts))
		result.Work, result.Memory = max(result.Work, p.Work), max(result.Memory, p.Memory)
	}
	u.run.Result = &result
	end := ending{unit: u, attempt: last}
	end.state, end.how = stateAfter(result, last.Limits)
	// The exit code of a script or of mpirun stands for all the nodes.
	forAll := result.Ending == exec.TimedOut || led(u.request()) && rank == 0 && result.Ending == exec.Exited && u.started()
	if end.state != job.Done && !forAll {
		end.how = fmt.Sprintf("node rank %d on %s: %s", rank, u.run.Parts[rank].Node, end.how)
	}
	if silent := u.attempt().silentPart(); silent != nil && end.state != job.Done && silent.Rank != rank {
		end.how += "; " + silent.node.Name + " had gone silent"
	}
	if e := u.job; !u.isTask() && u.started() && e.wantsResults() && !slices.ContainsFunc(e.Places, e.isCurrent) {
		e.Notes = []string{NoMatch(text.List(job.NodesOf(u.run.Parts), 4))}
	}
	d.settle(end, nil)
}
