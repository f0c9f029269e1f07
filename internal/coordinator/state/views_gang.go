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

// addGang adds a gang's parts to its detail, and how the jobs of its type have scaled.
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
	if u.request().Type == route.DefaultType {
		return
	}
	var runs []ranks.Run
	for _, e := range v.jobs.byID {
		if r := e.Request; r.Type == u.request().Type && e.State == job.Done && !e.isArray() && !e.whole().resumed() {
			nodes := max(1, r.Options.Nodes)
			runs = append(runs, ranks.Run{
				Nodes: nodes, Units: nodes * cmp.Or(r.Options.GPUs, r.Options.Slots()), Work: e.Result.Work - e.Setup,
			})
		}
	}
	detail.Scaling = ranks.Scaling(runs)
}
