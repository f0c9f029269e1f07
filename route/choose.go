package route

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// choose runs steps 3 and 4 over the nodes that fit. It records the verdicts of the nodes that lose.
func (d *Decision) choose(s Swarm, r *request, fitting []candidate) (candidate, ground) {
	if d.Basis == Pinned {
		return fitting[0], ground{"as pinned", "is the node that it is pinned to"}
	}
	all := len(fitting)
	if fitting = cheapest(fitting); len(fitting) == 1 && all > 1 {
		fitting[0].verdict.Step = Preference
		return fitting[0], takesIt("as the others are not up, or cost more")
	}
	remaining := r.avoidFailures(fitting)
	if chosen, why, ok := d.byHistory(s, r, remaining); ok {
		d.Basis = History
		return chosen, why
	}
	return r.byPreference(remaining, len(fitting))
}

// avoidFailures drops the nodes where the job has failed, unless that leaves none.
func (r *request) avoidFailures(fitting []candidate) []candidate {
	failed := func(c candidate) bool { return slices.Contains(r.Failed, c.Name) }
	if len(r.Failed) == 0 || !slices.ContainsFunc(fitting, func(c candidate) bool { return !failed(c) }) {
		return fitting
	}
	for _, c := range fitting {
		if failed(c) {
			c.setVerdict(MeasuredHistory, Outranked, "fits, but the job has failed there")
		}
	}
	return slices.DeleteFunc(slices.Clone(fitting), failed)
}

// byHistory is step 3: it chooses the node with the lowest median work time. Unless two nodes have enough runs to
// compare, it sets d.Undecided and returns false.
func (d *Decision) byHistory(s Swarm, r *request, fitting []candidate) (best candidate, why ground, ok bool) {
	if r.Type == DefaultType {
		d.Undecided = "untyped jobs have no history"
		return candidate{}, ground{}, false
	}
	runs, minRuns := s.History[r.Type], s.Table.HistoryMinRuns
	measured := 0
	for _, c := range fitting {
		here := runs[c.Name]
		if here.Count < minRuns {
			continue
		}
		measured++
		if measured == 1 || cmp.Or(cmp.Compare(here.Median, runs[best.Name].Median), r.compare(c, best)) < 0 {
			best = c
		}
	}
	if measured < 2 {
		d.Undecided = explainTooFewRuns(fitting, runs, minRuns)
		return candidate{}, ground{}, false
	}
	for _, c := range fitting {
		if here := runs[c.Name]; here.Count >= minRuns {
			c.setVerdict(MeasuredHistory, Slower, units.Duration(here.Median)+" over "+strconv.Itoa(here.Count))
		} else {
			c.setVerdict(MeasuredHistory, Outranked, "fits, but has too few runs to compare")
		}
	}
	fastest := runs[best.Name]
	median := units.Duration(fastest.Median) + " over " + text.Count(fastest.Count, "run")
	return best, ground{"median " + median, "has been fastest, with a median of " + median}, true
}

// explainTooFewRuns describes the two nodes with the most runs: "17 runs on mac, 0 on win; needs 5 on two nodes".
func explainTooFewRuns(fitting []candidate, runs map[string]Runs, minRuns int) string {
	ahead := func(a, b string) bool {
		return b == "" || cmp.Or(runs[b].Count-runs[a].Count, strings.Compare(a, b)) < 0
	}
	var first, second string
	for _, c := range fitting {
		if ahead(c.Name, first) {
			first, second = c.Name, first
		} else if ahead(c.Name, second) {
			second = c.Name
		}
	}
	counts := text.Count(runs[first].Count, "run") + " on " + first + ", "
	if second == "" {
		counts += "the only node left"
	} else {
		counts += strconv.Itoa(runs[second].Count) + " on " + second
	}
	return counts + "; needs " + strconv.Itoa(minRuns) + " on two nodes"
}

var ordinals = [...]string{"first", "second", "third"}

// byPreference is step 4. fitCount is the number of nodes that passed steps 1 and 2, including those that
// avoidFailures dropped.
func (r *request) byPreference(remaining []candidate, fitCount int) (best candidate, why ground) {
	best = slices.MinFunc(remaining, r.compare)
	rank := r.rank(best.Name)
	tied := false
	for _, c := range remaining {
		switch {
		case c.Node == best.Node:
			c.verdict.Step = Preference
		case rank < r.rank(c.Name):
			c.setVerdict(Preference, Outranked, "fits, but is less preferred")
		case c.Score < best.Score:
			c.setVerdict(Preference, Outranked, "fits, but has a lower score")
		default:
			c.setVerdict(Preference, Outranked, "fits, but is later by name")
			tied = true
		}
	}
	if holder, why, ok := r.byData(best, remaining); ok {
		return holder, ground{why, why}
	}
	switch {
	case rank < min(len(r.Prefer), len(ordinals)):
		return best, ground{ordinals[rank] + " preference", "is its " + ordinals[rank] + " preference"}
	case rank < len(r.Prefer):
		return best, is("preference " + strconv.Itoa(rank+1))
	case fitCount == 1:
		return best, is("the only node that fits")
	case len(remaining) == 1:
		return best, is("where it has not failed")
	case tied:
		return best, is("first by name among equal scores")
	}
	highest := "highest score, " + units.Number(best.Score)
	return best, ground{highest, "has the " + highest}
}

// rank returns the node's index in Prefer. All nodes that are not listed share the last rank.
func (r *request) rank(node string) int {
	if i := slices.Index(r.Prefer, node); i >= 0 {
		return i
	}
	return len(r.Prefer)
}

// compare orders nodes by rank, then by higher score, then by name.
func (r *request) compare(a, b candidate) int {
	if order := cmp.Or(r.rank(a.Name)-r.rank(b.Name), cmp.Compare(b.Score, a.Score)); order != 0 {
		return order
	}
	return strings.Compare(a.Name, b.Name)
}
