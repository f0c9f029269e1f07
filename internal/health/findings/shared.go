package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/internal/render/text"
)

// sharedGroup holds the per-node findings from which a shared finding is built.
type sharedGroup struct {
	members []Finding
	// eligible is the number of nodes that could have had the finding.
	eligible int
	// next is the check's SharedNext.
	next string
}

// merge combines the same finding on several nodes into one shared finding.
func (t *Tracker) merge(candidates []candidate, eligible int) Finding {
	g := &sharedGroup{eligible: eligible, next: candidates[0].check.SharedNext}
	for _, c := range candidates {
		g.members = append(g.members, c.Finding)
	}
	return g.finding(t.representative(g.members))
}

// representative returns the most severe member that is not silenced, or the most severe one if all are silenced.
func (t *Tracker) representative(members []Finding) Finding {
	unsilenced := slices.DeleteFunc(slices.Clone(members), func(f Finding) bool { return !t.silencedUntil(f).IsZero() })
	if len(unsilenced) > 0 {
		members = unsilenced
	}
	return slices.MaxFunc(members, func(a, b Finding) int { return cmp.Compare(a.Severity, b.Severity) })
}

// finding builds the shared finding. It takes the severity, summary and evidence from example, one of the members.
func (g *sharedGroup) finding(example Finding) Finding {
	f := example
	f.shared = g
	f.Nodes, f.Jobs = nil, nil
	f.Affected = 0
	for _, m := range g.members {
		f.Nodes = append(f.Nodes, m.Nodes...)
		f.Jobs = append(f.Jobs, m.Jobs...)
		f.Affected += m.Affected
		if m.Since.Before(f.Since) {
			f.Since = m.Since
		}
	}
	slices.SortStableFunc(f.Jobs, func(a, b job.Ref) int { return cmp.Compare(a.Job, b.Job) })
	f.Jobs = f.Jobs[:min(len(f.Jobs), maxJobs)]

	heading := fmt.Sprintf("%d of %d nodes are affected: %s; for example, on %s:",
		len(g.members), g.eligible, text.Ranges(f.Nodes), example.Nodes[0])
	f.Evidence = append([]string{heading}, example.Evidence...)
	if g.next != "" {
		f.Cause = "probably something that the nodes share, not the nodes themselves"
		f.Next = g.next
	} else {
		f.Cause = "most nodes have this problem, so first check what they share; the usual cause: " + example.Cause
	}
	return f
}

// viewsOf returns an open finding as a query should see it. For a shared finding, the severity and the silence are
// those of the nodes that the query asks about.
func (t *Tracker) viewsOf(f Finding, q Query) []Finding {
	if f.shared == nil || len(q.Nodes) == 0 && !q.PerNode {
		return []Finding{f}
	}
	selector := Selector{Nodes: q.Nodes}
	members := slices.DeleteFunc(slices.Clone(f.shared.members), func(m Finding) bool { return !selector.matches(m) })
	if len(members) == 0 {
		return nil
	}
	if !q.PerNode {
		example := t.representative(members)
		return []Finding{withStatusOf(f, f.shared.finding(example), t.silencedUntil(example))}
	}
	for i, m := range members {
		members[i] = withStatusOf(f, m, t.silencedUntil(m))
	}
	return members
}

// withStatusOf returns view with the identity and status of the open finding f, and with its own silence.
func withStatusOf(f, view Finding, silencedUntil time.Time) Finding {
	view.ID = f.ID
	view.Since = f.Since
	view.Acknowledged = f.Acknowledged
	view.HiddenBy = f.HiddenBy
	view.Announced = f.Announced
	view.SilencedUntil = silencedUntil
	return view
}
