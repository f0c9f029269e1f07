package state

import (
	"cmp"
	"slices"

	"hecate/internal/health/ranks"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

func (u unit) gangView(o route.Options) clientapi.Gang {
	g := clientapi.Gang{Size: o.Nodes, Ranks: o.Nodes, MPI: o.MPI}
	if o.MPI {
		g.Ranks = totalSlots(u.run.Parts)
	}
	if u.started() {
		g.Nodes = job.NodesOf(u.run.Parts)
	}
	return g
}

// addGang adds a gang's parts to its detail.
func (v *Views) addGang(detail *clientapi.JobDetail, u unit) {
	if !u.request().Options.IsGang() {
		return
	}
	detail.Parts, detail.Imbalance = slices.Clone(u.run.Parts), u.run.Imbalance
	for _, part := range u.attempt().parts() {
		if live := part.live(); live != nil && part.Gang > 0 {
			p := &detail.Parts[part.Rank]
			p.CPU, p.Memory, p.GPU = live.CPU, live.Memory, live.GPU
		}
	}
}

// Runs returns the runs of the jobs in memory that show how a type scales.
func (v *Views) Runs(jobType string) map[job.ID]ranks.Run {
	runs := map[job.ID]ranks.Run{}
	for id, e := range v.jobs.byID {
		if run := e.scalingRun(); run != nil && e.Request.Type == jobType {
			runs[id] = *run
		}
	}
	return runs
}

// scalingRun returns nil unless the job shows how its type scales. Jobs of the default type have nothing in common.
func (e *entry) scalingRun() *ranks.Run {
	r := e.Request
	if r.Type == route.DefaultType || e.State != job.Done || e.Result == nil || e.isArray() || e.whole().resumed() {
		return nil
	}
	nodes := max(1, r.Options.Nodes)
	return &ranks.Run{Nodes: nodes, Units: nodes * cmp.Or(r.Options.GPUs, r.Options.Slots()), Work: e.Result.Work - e.Setup}
}
