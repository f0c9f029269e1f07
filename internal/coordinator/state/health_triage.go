package state

import (
	"slices"

	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/health/ranks"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// Examined reports whether every node that is up has been checked.
func (h *Health) Examined() bool {
	return !slices.ContainsFunc(h.nodes.all(), func(n *node) bool {
		return n.link() == route.Up && !h.tracker.Checked(n.Name)
	})
}

// Triage runs the checks now, and returns the findings that a query selects.
func (h *Health) Triage(q findings.Query) (report findings.Report, err error) {
	q.Nodes, err = h.nodes.canonical(q.Nodes)
	if err != nil {
		return report, err
	}
	if q.Job > h.jobs.lastID() { // a job that has been forgotten may still have findings
		_, err = h.jobs.find(q.Job.Ref())
		return report, err
	}
	h.examine()
	return h.tracker.Report(q), nil
}

// Silence silences, acknowledges or brings back findings. It returns the open findings that the request selects.
func (h *Health) Silence(r clientapi.SilenceRequest) (open []findings.Finding, err error) {
	r.Nodes, err = h.nodes.canonical(r.Nodes)
	if err != nil {
		return nil, err
	}
	h.examine()
	switch r.Action {
	case clientapi.Mute:
		h.tracker.Silence(findings.Silence{Selector: r.Selector, Until: h.now.Add(r.For)})
	case clientapi.Acknowledge:
		if h.tracker.Acknowledge(r.Selector) == 0 {
			return nil, wire.Failed.Errorf("no such finding is waiting to be acknowledged")
		}
	case clientapi.Lift:
		if err := h.tracker.Lift(r.Selector); err != nil {
			return nil, err
		}
	}
	h.examine()
	h.effects.editMeta().Silences = h.tracker.Silences()
	return slices.DeleteFunc(h.tracker.Report(findings.Query{Nodes: r.Nodes}).Findings, func(f findings.Finding) bool {
		return len(r.Codes) > 0 && !slices.Contains(r.Codes, f.Code)
	}), nil
}

// RanksSampled takes the verdict on a gang's ranks, which stands until the next one.
func (h *Health) RanksSampled(key job.Key, verdict ranks.Verdict) {
	u, err := h.jobs.find(key.Ref)
	if err != nil || u.run.Attempt != key.Attempt {
		return
	}
	u.run.Imbalance = verdict.Imbalance
	h.jobs.saveUnit(u)
	for _, part := range u.attempt().parts() {
		if part.slow = nil; verdict.Slow != nil && verdict.Slow.Node == part.node.Name {
			part.slow = &checks.SlowRank{Verdict: verdict, At: h.now}
		}
	}
	h.examine()
}
