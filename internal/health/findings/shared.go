package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hecate/internal/job"
	"hecate/internal/render/text"
)

// sharing is what a shared finding is made of.
type sharing struct {
	// parts has each node's own finding. among counts the nodes that could have had one.
	parts []Finding
	among int
	// advice is the check's next step for such a case, if it has one.
	advice string
}

// join makes one finding of those that most nodes have.
func (t *Tracker) join(group []candidate, among int) Finding {
	s := &sharing{among: among, advice: group[0].check.Shared}
	for _, c := range group {
		s.parts = append(s.parts, c.Finding)
	}
	return s.inWordsOf(t.worst(s.parts))
}

// worst returns the most severe of some findings, of those that are not silenced if there are any.
func (t *Tracker) worst(parts []Finding) Finding {
	heard := slices.DeleteFunc(slices.Clone(parts), func(f Finding) bool { return !t.silencedUntil(f).IsZero() })
	if len(heard) == 0 {
		heard = parts
	}
	return slices.MaxFunc(heard, func(a, b Finding) int { return cmp.Compare(a.Severity, b.Severity) })
}

// inWordsOf returns the shared finding, with the severity and the evidence of one of its parts.
func (s *sharing) inWordsOf(f Finding) Finding {
	example := f.Nodes[0]
	f.Nodes, f.Jobs, f.Affected, f.sharing = nil, nil, 0, s
	for _, part := range s.parts {
		f.Nodes, f.Jobs, f.Affected = append(f.Nodes, part.Nodes...), append(f.Jobs, part.Jobs...), f.Affected+part.Affected
		if part.Since.Before(f.Since) {
			f.Since = part.Since
		}
	}
	slices.SortStableFunc(f.Jobs, func(a, b job.Ref) int { return cmp.Compare(a.Job, b.Job) })
	f.Jobs = f.Jobs[:min(len(f.Jobs), mostJobs)]
	f.Evidence = append([]string{fmt.Sprintf("%d of %d nodes have it: %s; on %s, for one:", len(s.parts), s.among, text.Ranges(f.Nodes), example)}, f.Evidence...)
	if rest, about := strings.CutPrefix(f.Summary, "it "); about {
		f.Summary = "each " + rest
	}
	if s.advice != "" {
		f.Cause, f.Next = "something that they share, rather than the nodes", s.advice
	} else {
		f.Cause = "the same on all of them, so look first at what they share: " + f.Cause
	}
	return f
}

// seenFrom returns an open finding as a query has it. A shared one is as severe, and as silenced, as it is on the nodes that are asked about.
func (t *Tracker) seenFrom(q Query, f Finding) (views []Finding) {
	if f.sharing == nil || len(q.Nodes) == 0 && !q.Apart {
		return []Finding{f}
	}
	parts := slices.DeleteFunc(slices.Clone(f.sharing.parts), func(part Finding) bool { return !Selector{Nodes: q.Nodes}.picks(part) })
	if views = parts; !q.Apart && len(parts) > 0 {
		views = []Finding{t.worst(parts)}
	}
	for i, view := range views {
		silenced := t.silencedUntil(view)
		if !q.Apart {
			view = f.sharing.inWordsOf(view)
		}
		view.ID, view.Since, view.Acknowledged, view.Hidden, view.Told, view.Silenced = f.ID, f.Since, f.Acknowledged, f.Hidden, f.Told, silenced
		views[i] = view
	}
	return views
}
