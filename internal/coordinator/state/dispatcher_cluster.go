package state

import (
	"slices"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/text"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

// handOver prepares a job for a placement on a cluster.
func (d *Dispatcher) handOver(e *entry, n *node, decision *route.Decision) {
	// If the cluster does not see the job's directory, the job runs on a copy from now on, wherever it runs.
	if site := e.Request.Files.Site; site.Shared && !n.shares(site) {
		request := *e.Request
		request.Files.Site, request.Files.Mode = route.Site{}, route.Copy
		_ = inherit(&request, nil) // the variables that it names were found when it was submitted
		d.jobs.setRequest(e, &request)
	}
	// An array that can run nowhere else leaves its % limit to Slurm, so it need not be submitted in small pieces.
	fitsElsewhere := slices.ContainsFunc(decision.Verdicts, func(v route.Verdict) bool {
		return v.Node != n.Name && !v.Code.Never()
	})
	if e.Request.Limit > 0 && !fitsElsewhere {
		e.limitedBy = n.Name
	}
}

// batch returns the part of an offer that only a cluster needs.
func (d *Dispatcher) batch(u unit, n *node) *agentapi.Batch {
	r, site := u.request(), n.section.Slurm
	isOwn := func(name string) bool { return d.nodes.get(strings.ToLower(name)) != nil }
	b := &agentapi.Batch{
		StageDir: site.StageDir,
		Options:  sbatch.Options(text.Clean(r.Name()), r.Options, batchScript(r), site, isOwn),
	}
	if u.job.limitedBy != "" {
		b.Limit = r.Limit
	}
	if u.isTask() { // Slurm may number a piece's tasks differently, but a job must see those of the whole array
		b.Env = sbatch.Run{Task: int64(u.task), Array: r.Tasks}.TaskVariables()
	}
	return b
}

// estimatedStart returns when a cluster expects to begin an attempt, or the zero time.
func (d *Dispatcher) estimatedStart(status agentapi.Status) time.Time {
	const unknown = 300 * 24 * time.Hour // Slurm says a year for a job that waits behind one with no time limit
	if status.StartsIn <= 0 || status.StartsIn > unknown {
		return time.Time{}
	}
	return d.now.Add(status.StartsIn).Round(time.Second)
}

// reasonOnCluster gives Slurm's id for the job, and why it went to the cluster.
func reasonOnCluster(a *attempt, h *exec.Holding, placed string) string {
	if a.Basis == "" { // it was placed by version 1.0
		return placed + "; " + slurmJob(h)
	}
	return slurmJob(h) + "; " + a.Why
}

// refusedBySlurm rejects a unit. If no task of its array has begun, the others would be refused too.
func (d *Dispatcher) refusedBySlurm(u unit, n *node, said string) {
	if u.job.State == job.Queued {
		u = u.job.whole()
	}
	d.queue.stop(u, job.Rejected, "Slurm on "+n.Name+" refused it: "+said)
	if !u.isTask() {
		d.effects.saveDecision(u.job, refusalOf(u.job))
	}
}

func refusalOf(e *entry) *route.Decision {
	decision := &route.Decision{Action: route.Reject, Basis: route.Rule, Type: e.Request.Type, Why: e.Reason}
	if e.Request.Options.Node != "" {
		decision.Basis = route.Pinned
	}
	return decision
}

// SlurmAnswer reports whether Slurm has accepted or refused a job that was placed on it, and returns any refusal.
func (d *Dispatcher) SlurmAnswer(id job.ID) (refusal *route.Decision, answered bool) {
	e := d.jobs.get(id)
	if e != nil && e.State == job.Rejected {
		return refusalOf(e), true
	}
	return nil, e == nil || e.State != job.Queued || e.firstHeld() != nil || len(e.attempts) == 0
}
