package findings

import (
	"maps"
	"slices"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/job"
	"hecate/internal/ssh"
)

// staleAfter is how long a node still counts as checked after its last reading was evaluated.
const staleAfter = 30 * time.Second

// Query selects the contents of a Report.
type Query struct {
	// Nodes is empty for all nodes.
	Nodes []string `cbor:"Nodes"`
	// Job, if not zero, selects the findings about that job. With Nodes, it also selects those about the whole node.
	Job job.ID `cbor:"Job"`
	// Since, if not zero, asks for a timeline: every finding that was open within that time, newest first.
	Since time.Duration `cbor:"Since"`
	// PerNode splits each shared finding into one for each of its nodes, with that node's own details.
	PerNode bool `cbor:"Apart"`
	// Map asks for Report.Map.
	Map bool `cbor:"Map,omitempty"`
}

// matches reports whether a finding belongs in the answer to the query.
func (q Query) matches(f Finding, now time.Time) bool {
	if !(Selector{Nodes: q.Nodes}).matches(f) {
		return false
	}
	aboutWholeNode := f.Job == nil && len(q.Nodes) > 0
	if q.Job != 0 && jobOf(f.Symptom) != q.Job && !aboutWholeNode {
		return false
	}
	if f.Open() {
		return f.HiddenBy == "" || q.Since > 0
	}
	return now.Sub(f.Ended) <= q.Since
}

// Report is the answer to a Query.
type Report struct {
	// Findings has the worst first and the silenced last, unless the query asked for a timeline.
	Findings  []Finding   `cbor:"Findings"`
	Unchecked []Unchecked `cbor:"Unchecked"`
	Silences  []Silence   `cbor:"Silences"`
	// Checked lists the nodes that were checked recently.
	Checked []string `cbor:"Checked"`
	// Unknown lists the nodes that are not known to be down, but have sent no recent readings.
	Unknown []string `cbor:"Blind"`
	// Nodes is the number of nodes that the query covers.
	Nodes int `cbor:"Nodes"`
	// Map is nil unless the query asked for it.
	Map *Map `cbor:"Map,omitempty"`
}

// Unchecked lists the checks and nodes that were skipped for one reason. An empty Codes means all checks.
type Unchecked struct {
	Reason string        `cbor:"Reason"`
	Codes  []checks.Code `cbor:"Codes"`
	Nodes  []string      `cbor:"Nodes"`
}

// Worst returns the highest severity among the active findings.
func (r Report) Worst() (worst checks.Severity) {
	for _, f := range r.Findings {
		if f.Active() {
			worst = max(worst, f.Severity)
		}
	}
	return worst
}

// Report answers a query as of the last review.
func (t *Tracker) Report(q Query) Report {
	r := Report{Findings: t.query(q), Silences: t.silences}
	if q.Map {
		r.Map = t.nodeMap()
	}
	selector := Selector{Nodes: q.Nodes}
	for _, name := range slices.Sorted(maps.Keys(t.nodes)) {
		if n := t.nodes[name]; n.node != nil && selector.matchesNode(name) {
			r.addCoverage(n, t.now)
		}
	}
	return r
}

func (t *Tracker) query(q Query) (found []Finding) {
	for _, entry := range t.open {
		found = append(found, t.viewsOf(entry.current, q)...)
	}
	slices.SortFunc(found, worstFirst)
	if q.Since > 0 {
		found = append(found, t.closed...)
		slices.SortFunc(found, newestFirst)
	}
	return slices.DeleteFunc(found, func(f Finding) bool { return !q.matches(f, t.now) })
}

// Checked reports whether a node is up and its readings were evaluated recently. A cluster needs no readings.
func (t *Tracker) Checked(node string) bool { return t.stateOf(node).checked(t.now) }

func (n *nodeState) checked(now time.Time) bool {
	return n.up() && (n.node.Cluster || now.Sub(n.evaluatedAt) < staleAfter)
}

// addCoverage records which checks ran on a node, and why the others did not.
func (r *Report) addCoverage(n *nodeState, now time.Time) {
	r.Nodes++
	name, failure := n.node.Name, n.node.Failure
	switch {
	case failure != nil && failure.Problem == ssh.NoAgent:
		r.addUnchecked("it has no agent", "", name)
	case failure != nil:
		r.addUnchecked("it is down", "", name)
	case !n.checked(now):
		r.Unknown = append(r.Unknown, name)
		r.addUnchecked("it has sent no readings yet", "", name)
	case n.node.Cluster:
		r.Checked = append(r.Checked, name)
		r.addUnchecked("hecate does not monitor a cluster's machines", "", name)
	default:
		r.Checked = append(r.Checked, name)
		for i, check := range checks.All {
			if reason := n.byCheck[i].unchecked; reason != "" {
				r.addUnchecked(reason, check.Code, name)
			}
		}
	}
}

// addUnchecked records a skipped check, or all checks if code is empty. The calls for one node must be consecutive.
func (r *Report) addUnchecked(reason string, code checks.Code, node string) {
	i := slices.IndexFunc(r.Unchecked, func(u Unchecked) bool { return u.Reason == reason })
	if i < 0 {
		i = len(r.Unchecked)
		r.Unchecked = append(r.Unchecked, Unchecked{Reason: reason})
	}
	u := &r.Unchecked[i]
	if code != "" && !slices.Contains(u.Codes, code) {
		u.Codes = append(u.Codes, code)
	}
	if len(u.Nodes) == 0 || u.Nodes[len(u.Nodes)-1] != node {
		u.Nodes = append(u.Nodes, node)
	}
}
