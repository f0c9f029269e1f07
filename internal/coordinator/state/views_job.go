package state

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/route"
)

// Job returns the row of a job or task, with its place in the queue and its estimated start.
func (v *Views) Job(ref job.Ref) (clientapi.Job, error) {
	row, err := v.Progress(ref)
	return v.withStanding(row, false), err
}

// Progress is Job without the place and the estimate, which cost more.
func (v *Views) Progress(ref job.Ref) (clientapi.Job, error) {
	if row := v.jobs.rows.get(ref.Job); row != nil && ref.Task == job.Whole {
		return *row, nil
	}
	u, err := v.jobs.find(ref)
	if err != nil {
		return clientapi.Job{}, err
	}
	row := v.row(u)
	if u.isTask() && u.ended() && u.job.wantsResults() {
		v.addArrayResults(&row, u.job)
	}
	return row, nil
}

// addArrayResults gives the row of an ended task the state of its array's results, which include its own.
func (v *Views) addArrayResults(row *clientapi.Job, array *entry) {
	if array.Request.TasksApart() && !array.State.Ended() {
		row.Recipient = v.jobs.recipient(array)
		row.Stopping = row.Stopping || slices.ContainsFunc(array.Places, func(p job.Place) bool {
			return p.Pending && !p.Superseded && p.Task() == row.Ref.Task
		})
		return
	}
	if !array.State.Ended() {
		row.Notes = []string{
			"its results come when the array's last task has ended; `hecate get " + array.ID.String() + "` fetches them sooner",
		}
		return
	}
	row.Stopping = row.Stopping || array.closing()
	if array.resultsWait() {
		row.Recipient = v.jobs.recipient(array)
		row.Notes, row.ResultsWaiting = array.notes(row.Recipient), true
	}
}

// withStanding adds a waiting job's place and estimated start. Unless all is set, only the head of the queue has them.
func (v *Views) withStanding(row clientapi.Job, all bool) clientapi.Job {
	id := row.Ref.Job
	if row.State != job.Queued || row.Ref.Task != job.Whole || v.queue.decision(id) == nil {
		return row
	}
	if v.jobs.get(id).firstHeld() != nil { // its place is in the cluster's queue
		return row
	}
	standings := v.planner.currentStandings(all)
	standing := standings.byJob[id]
	row.Place = standing.Place
	if standing.Start > 0 {
		row.Start = standings.at.Add(standing.Start).Round(time.Second)
	}
	return row
}

func (v *Views) row(u unit) clientapi.Job {
	r, run := u.request(), u.run
	row := clientapi.Job{
		Ref: u.ref(), Name: r.Name(), Type: r.Type, Priority: r.Options.Priority, Account: r.Options.Account,
		State: run.State, Node: run.Node, Reason: run.Reason, Executor: run.Executor, Attempt: run.Attempt,
		Ancestors: r.Ancestors, Params: u.params(), Held: r.Options.Hold && u.job.mayStart(),
		Submitted: u.job.Submitted, Since: run.Ended, Turn: run.Turn, LogSize: run.LogSize, Stopping: u.beingKilled(),
	}
	if u.started() {
		row.Travel, row.Wait = new(run.Travel), new(run.Wait)
	}
	if result := run.Result; result != nil && result.Ending != exec.Lost && (u.started() || result.Ending == exec.Exited) {
		row.ExitCode, row.Work = new(result.Code), new(result.Work)
		row.PlainExit = result.Ending == exec.Exited && result.Signal+result.Note == "" &&
			(run.State == job.Done || run.State == job.Failed && (len(run.Parts) < 2 || batchScript(r) != nil))
	}
	if !u.ended() {
		row.Ports = r.Options.Ports
	}
	row.Gang = u.gangView(r.Options)
	v.addState(&row, u)
	if !u.isTask() {
		addTransfer(&row, u.job)
		v.addTasks(&row, u.job)
		v.addFiles(&row, u.job)
	}
	return row
}

// addState adds what depends on the unit's state and its node's link.
func (v *Views) addState(row *clientapi.Job, u unit) {
	a, run := u.attempt(), u.run
	switch {
	case run.State == job.Queued:
		row.Node, row.Since, row.Preparing = "", run.Queued, a != nil && a.preparing != ""
		row.Reason, _ = v.queue.waitReason(u)
		if how := u.interruption(); how != "" {
			row.Reason = how + "; " + row.Reason
		}
		if held := cmp.Or(a, u.job.firstHeld()); held != nil {
			row.Start = held.startsAt
		}
	case run.State == job.Running:
		row.Since = run.Started
		row.Reason = v.runningReason(u)
		if a != nil {
			row.Whereabouts = a.whereabouts
		}
	case a != nil && !a.node.connected:
		row.Reason += "; it is killed when " + a.node.Name + " returns"
	case !u.started() && run.State != job.Rejected:
		row.Wait = new(run.Ended.Sub(run.Queued))
	}
}

// runningReason says why a unit runs where it does, unless something more pressing is happening to it.
func (v *Views) runningReason(u unit) string {
	switch a := u.attempt(); {
	case a == nil:
	case u.run.Outcome != nil && u.run.Outcome.Code != 0:
		return u.run.Parts[decidingPart(u.run.Parts)].Node + " has failed; ending its other parts"
	case a.silentPart() != nil:
		return v.silenceReason(u, a.silentPart().node)
	case a.saving.final != nil:
		return "its attempt has ended; copying its checkpoint from " + a.node.Name
	case a.GivesWay != "":
		return "giving way to " + a.GivesWay
	case a.idleWarning != "":
		return a.idleWarning
	case a.saving.trouble() != "":
		return a.saving.trouble()
	case u.interruption() != "":
		return fmt.Sprintf("%s; attempt %d: %s", u.run.Reason, u.run.Attempt-1, u.interruption())
	}
	return u.run.Reason
}

func (v *Views) silenceReason(u unit, n *node) string {
	then := "the result comes when it returns"
	if options := u.request().Options; u.mayFailOver() && options.Node == "" && n.silence < options.Failover {
		then = "it starts again elsewhere after " + units.Duration(options.Failover) + " of silence"
		if v.nodes.cutOff() {
			then = "it does not fail over while " + v.localName + " reaches no other node"
		}
	}
	return fmt.Sprintf("%s has been silent since %s; %s", n.Name, clock(n.LastHeard, v.now), then)
}

// interruption says how the unit's previous attempt ended, if that gave way or failed over.
func (u unit) interruption() string {
	if !u.run.Interrupted || len(u.run.Earlier) == 0 {
		return ""
	}
	return u.run.Earlier[len(u.run.Earlier)-1].Reason
}

// addTasks adds an array's counts, and why its next task waits if none is running.
func (v *Views) addTasks(row *clientapi.Job, e *entry) {
	if !e.isArray() {
		return
	}
	row.Tasks, row.Node = e.taskCounts(), e.nodeSummary()
	if u, ok := e.unansweredOffer(); ok {
		reason, _ := v.queue.waitReason(u)
		row.Reason = "task " + u.ref().String() + " " + reason
		return
	}
	if e.State != job.Running {
		return
	}
	if e.held != "" {
		row.Reason = e.held
	} else if d := v.queue.decision(e.ID); d != nil && len(e.attempts) == 0 {
		row.Reason = d.Why
	} else if held := e.firstHeld(); held != nil {
		row.Reason = held.heldReason()
	}
}

// unansweredOffer returns the first of an array's tasks whose node went down before it said whether the task had begun.
func (e *entry) unansweredOffer() (first unit, found bool) {
	for _, a := range e.attempts {
		if a.node.link() != route.Down {
			continue
		}
		if u, ok := a.unit(); ok && u.run.State == job.Queued && (!found || u.task < first.task) {
			first, found = u, true
		}
	}
	return first, found
}

func addTransfer(row *clientapi.Job, e *entry) {
	for _, a := range e.attempts {
		for _, part := range a.parts() {
			if t := part.transfer; t != nil && t.Total > 0 && !part.Phase.Begun() && part.preparing == "" && part.endpoint == nil {
				row.Transfer, row.Reason = t, "sending files to "+part.node.Name+": "+t.String()
			}
		}
	}
}

// addFiles adds what became of a job's files. A job whose results are being fetched shows as running.
func (v *Views) addFiles(row *clientapi.Job, e *entry) {
	row.Recipient = v.jobs.recipient(e)
	row.Notes, row.ResultsWaiting, row.Stopping = e.notes(row.Recipient), e.resultsWait(), v.results.windingDown(e)
	if !e.over() {
		row.ExitCode, row.Work, row.PlainExit = nil, nil, false
	}
	if !e.closing() {
		return
	}
	place, n, _ := v.results.nextPlace(e)
	row.State, row.Since, row.Reason = job.Running, e.Started, "fetching its results from "+place.Node
	if e.fetching != nil && e.fetching.Total > 0 {
		row.Transfer = e.fetching
		row.Reason += ": " + e.fetching.String()
	} else if n != nil && !n.connected {
		row.Reason = "it has ended, and its results come when " + place.Node + " returns"
	}
}

func (e *entry) taskCounts() *clientapi.Tasks {
	tasks := &clientapi.Tasks{Size: e.Request.Tasks.Len(), Counts: map[job.State]int64{}, Grid: e.Request.Grid != nil}
	for _, state := range job.States {
		if n := *e.Array.Count(state); n > 0 {
			tasks.Counts[state] = n
			tasks.Ended += n
		}
	}
	for _, run := range e.tasks {
		if run.State == job.Running {
			tasks.Counts[job.Running]++
		}
	}
	if queued := tasks.Size - tasks.Ended - tasks.Counts[job.Running]; queued > 0 {
		tasks.Counts[job.Queued] = queued
	}
	if ended := tasks.Ended - e.Array.Done; e.State == job.Running && ended > 0 && !e.lastEnding.IsZero() {
		pace := e.lastEnding.Sub(e.Started) / time.Duration(ended)
		tasks.End = e.lastEnding.Add(pace * time.Duration(tasks.Size-tasks.Ended)).Round(time.Second)
	}
	return tasks
}

// nodeSummary names the node that an array has run on, or says on how many.
func (e *entry) nodeSummary() string {
	names := map[string]bool{}
	for _, place := range e.Places {
		names[place.Node] = true
	}
	if len(names) == 1 {
		return e.Places[0].Node
	}
	return onlyIf(len(names) > 1, text.Count(len(names), "node"))
}
