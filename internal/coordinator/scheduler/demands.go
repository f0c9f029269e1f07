package scheduler

import (
	"hecate/internal/job"
	"hecate/internal/share"
	"hecate/route"
)

// Demands returns what the first few kinds of waiting job need on a node that has other users, as of the last plan.
func (q *Queue) Demands(node string) []share.Demand {
	if len(q.lanes) == 0 {
		return nil
	}
	return q.demands[node]
}

// addDemands records a waiting job on each shared node where only jobs or turns are in its way. Only the first such job
// reserves against other users, and only on the nodes that it needs, so that few cards stand idle for it.
func (p *pass) addDemands(id job.ID, j route.Job, d *route.Decision) {
	first := len(p.demands) == 0
	for _, v := range d.Verdicts {
		n := p.node(v.Node)
		reserved := n.Reserved != nil && n.Reserved.Job == id.String()
		inTheWay := usedByJobs(v.Code) || v.Code == route.OthersTurn || reserved // a gang also reserves nodes that are ready
		if n.Sharing == nil || !inTheWay || len(p.demands[n.Name]) == share.MaxDemands {
			continue
		}
		if demand, ok := j.DemandOn(n); ok {
			demand.Reserves = first && reserved
			if p.demands == nil {
				p.demands = map[string][]share.Demand{}
			}
			p.demands[n.Name] = append(p.demands[n.Name], demand)
		}
	}
}

// withoutTurns returns a view without the users who are ahead at present, for looking at a later time.
func withoutTurns(view *share.View) *share.View {
	if view == nil {
		return nil
	}
	later := *view
	later.Ahead = nil
	return &later
}
