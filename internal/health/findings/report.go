package findings

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/job"
	"hecate/internal/ssh"
)

// staleAfter is how long after its last reading a node counts as checked.
const staleAfter = 30 * time.Second

// Query picks what a report is about.
type Query struct {
	// Nodes is empty for all of them, and Job zero for any.
	Nodes []string `cbor:"Nodes"`
	Job   job.ID   `cbor:"Job"`
	// Since, unless it is zero, asks for a timeline: all that was open in that time, newest first.
	Since time.Duration `cbor:"Since"`
	// Apart asks for a shared finding once for each of its nodes, as it stands there.
	Apart bool `cbor:"Apart"`
}

// Report is how things stand.
type Report struct {
	// Findings has the worst first, and the silenced last.
	Findings  []Finding   `cbor:"Findings"`
	Unchecked []Unchecked `cbor:"Unchecked"`
	Silences  []Silence   `cbor:"Silences"`
	// Checked lists the nodes that have been. Blind lists those that should have been, and of which nothing is known.
	Checked []string `cbor:"Checked"`
	Blind   []string `cbor:"Blind"`
	// Nodes counts those that it is about.
	Nodes int `cbor:"Nodes"`
}

// Unchecked is checks that could not run, for one reason. No codes means all.
type Unchecked struct {
	Reason string        `cbor:"Reason"`
	Codes  []checks.Code `cbor:"Codes"`
	Nodes  []string      `cbor:"Nodes"`
}

// Worst returns the highest severity among the findings that are open and not silenced.
func (r Report) Worst() (worst checks.Severity) {
	for _, f := range r.Findings {
		if f.Counts() {
			worst = max(worst, f.Severity)
		}
	}
	return worst
}

// Report answers a query, as of the last review.
func (t *Tracker) Report(q Query) Report {
	r, nodes := Report{Silences: t.silences}, Selector{Nodes: q.Nodes}
	wanted := func(f Finding) bool {
		affects := jobOf(f.Symptom) == q.Job || f.Job == nil && len(q.Nodes) > 0
		return nodes.picks(f) && (q.Job == 0 || affects) && (f.Open() && (f.Hidden == "" || q.Since > 0) || t.now.Sub(f.Ended) <= q.Since)
	}
	for _, e := range t.open {
		r.Findings = append(r.Findings, t.seenFrom(q, e.now)...)
	}
	slices.SortFunc(r.Findings, worstFirst)
	if q.Since > 0 {
		r.Findings = append(r.Findings, t.closed...)
		slices.SortFunc(r.Findings, func(a, b Finding) int { return cmp.Or(b.Since.Compare(a.Since), cmp.Compare(b.ID, a.ID)) })
	}
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return !wanted(f) })
	for _, name := range slices.Sorted(maps.Keys(t.charts)) {
		if c := t.charts[name]; c.node != nil && nodes.hasNode(name) {
			r.cover(c, t.now)
		}
	}
	return r
}

// Checked reports whether a node's vitals have lately been judged.
func (t *Tracker) Checked(node string) bool { return t.chart(node).checked(t.now) }

func (c *chart) checked(now time.Time) bool {
	return c.node != nil && c.node.Up && (c.node.Cluster || now.Sub(c.judgedAt) < staleAfter)
}

// cover notes how much of a node has been checked.
func (r *Report) cover(c *chart, now time.Time) {
	r.Nodes++
	switch n := c.node; {
	case n.Failure != nil && n.Failure.Problem == ssh.NoAgent:
		r.skip("it has no agent", "", n.Name)
	case n.Failure != nil:
		r.skip("it is down", "", n.Name)
	case !c.checked(now):
		r.Blind = append(r.Blind, n.Name)
		r.skip("it has sent no readings yet", "", n.Name)
	case n.Cluster:
		r.Checked = append(r.Checked, n.Name)
		r.skip("a cluster's machines are its own to watch", "", n.Name)
	default:
		r.Checked = append(r.Checked, n.Name)
		for i := range c.lines {
			if why := c.lines[i].unchecked; why != "" {
				r.skip(why, checks.All[i].Code, n.Name)
			}
		}
	}
}

func (r *Report) skip(reason string, code checks.Code, node string) {
	i := slices.IndexFunc(r.Unchecked, func(u Unchecked) bool { return u.Reason == reason })
	if i < 0 {
		i, r.Unchecked = len(r.Unchecked), append(r.Unchecked, Unchecked{Reason: reason})
	}
	u := &r.Unchecked[i]
	if code != "" && !slices.Contains(u.Codes, code) {
		u.Codes = append(u.Codes, code)
	}
	if len(u.Nodes) == 0 || u.Nodes[len(u.Nodes)-1] != node {
		u.Nodes = append(u.Nodes, node)
	}
}
