package state

import (
	"cmp"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// JobDetail returns what memory holds of a job. Its Decision is nil unless the job waits: the decision that placed
// or refused it is in the store. Descendants and Scaling are left out, since they count archived jobs.
func (v *Views) JobDetail(ref job.Ref) (clientapi.JobDetail, error) {
	u, err := v.jobs.find(ref)
	if err != nil {
		return clientapi.JobDetail{}, err
	}
	detail := clientapi.JobDetail{
		Job: v.withStanding(v.row(u), true), Request: requestView(u.request()), Earlier: u.run.Earlier, Usage: u.usage(),
		Checkpoint: u.checkpoint(), GPU: u.gpuUse(), Setup: u.run.Setup,
	}
	v.addGang(&detail, u)
	detail.Cost = u.cost(v.now)
	detail.Busy, _ = detail.Elapsed(v.now)
	detail.UnendedDescendants = v.jobs.unendedDescendants(ref)
	if u.isWholeArray() {
		detail.Busy = u.job.Array.Work
	}
	detail.Files, detail.TaskDir = u.job.files(u.task), u.job.Request.TaskDir(ref)
	if u.run.Result != nil {
		n := v.nodes.withID(u.run.NodeID)
		detail.MeasuredIO = n == nil || n.Facts == nil || n.Facts.Host.OS == "linux"
	}
	if u.run.State == job.Queued && u.attempt() == nil {
		detail.Decision = v.whyWaiting(u, detail.Reason)
	}
	return detail, nil
}

// whyWaiting returns the decision for a queued unit. One that is held back gets the verdicts that it would get now.
func (v *Views) whyWaiting(u unit, reason string) *route.Decision {
	if d := v.queue.decision(u.job.ID); d != nil {
		return d
	}
	d := route.Decide(v.planner.world().Swarm, u.routable())
	d.Action, d.Node, d.Why, d.Cause = route.Queue, "", reason, reason
	return &d
}

// usage returns what a unit has used in all, or so far, or nil.
func (u unit) usage() *exec.Usage {
	if result := u.run.Result; result != nil && result.Ending != exec.Lost && u.started() {
		return new(result.Usage)
	}
	if live := u.attempt().live(); live != nil {
		return &live.Usage
	}
	return nil
}

// gpuUse returns what a unit has done with its cards in all, or so far, or nil.
func (u unit) gpuUse() *job.GPUUse {
	if live := u.attempt().live(); live != nil && u.run.GPU == nil {
		return live.GPU
	}
	return u.run.GPU
}

// live returns what an attempt has used so far, or nil if its node has not said. a may be nil.
func (a *attempt) live() *agentapi.Usage {
	if a == nil || a.node.sample() == nil {
		return nil
	}
	for _, usage := range a.node.sample().Attempts {
		if usage.Key == a.Key {
			return &usage
		}
	}
	return nil
}

// cardsIdle returns how long an attempt has not used its cards, or zero if that is not known.
func (a *attempt) cardsIdle() time.Duration {
	if live := a.live(); live != nil {
		return live.CardsIdle
	}
	return 0
}

// requestView returns a request without the values of its variables.
func requestView(r *jobspec.Request) clientapi.Request {
	view := clientapi.Request{
		Type: r.Type, Name: r.Name(), Command: r.Command(), Dir: r.Dir, Options: r.Options,
		Client: r.Files.Client.Name, Git: r.Files.Git, Tasks: r.Tasks.Len(), Limit: r.Limit, TaskDirs: r.TaskDirs,
		Checkpoint: r.Files.Checkpoint, Python: string(r.Files.Python), Root: r.Files.Site.Path,
	}
	if r.Script != nil && !r.Script.Piped {
		view.ScriptPath, view.ScriptHash = r.Argv[0], r.Files.Script.Hash
	}
	view.Options.Env, view.Options.Workdir = nil, r.Files.Mode
	for _, entry := range r.Options.Env {
		name, _, _ := strings.Cut(entry, "=")
		view.Options.Env = append(view.Options.Env, name)
	}
	return view
}

// Running returns the attempt to sample for a job. For an array, that is the task that has run longest.
func (v *Views) Running(ref job.Ref) (clientapi.Running, error) {
	u, err := v.jobs.find(ref)
	if err != nil {
		return clientapi.Running{}, err
	}
	var oldest *attempt
	for task, a := range u.job.attempts {
		if (!u.isTask() || task == u.task) && a.Phase == job.Started && (oldest == nil || a.Placed.Before(oldest.Placed)) {
			oldest = a
		}
	}
	if oldest != nil {
		running := clientapi.Running{Key: oldest.Key, Node: oldest.node.Name}
		if live := oldest.live(); live != nil {
			running.GPU = live.GPU
		}
		if oldest.Gang > 0 {
			for _, part := range oldest.parts() {
				running.Parts = append(running.Parts,
					clientapi.RunningPart{Node: part.node.Name, GPU: cmp.Or(part.live(), &agentapi.Usage{}).GPU})
			}
		}
		return running, nil
	}
	row := v.row(u)
	if row.State.Ended() {
		return clientapi.Running{}, wire.Failed.Errorf(
			"job %s %s, so it cannot be sampled; `hecate show %[1]s` says where its time went", ref, row.State.Past())
	}
	return clientapi.Running{}, wire.Failed.Errorf("job %s is not running: %s", ref, row.Reason)
}
