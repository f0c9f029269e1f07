// Package prometheus words a swarm in Prometheus's text format. Its names and labels are only ever added to.
package prometheus

import (
	"io"
	"maps"
	"slices"
	"strconv"

	"hecate/internal/capacity"
	"hecate/internal/health/checks"
	"hecate/internal/protocol/clientapi"
)

// bounds are the upper bounds of a histogram's buckets, in seconds.
var bounds = []float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600, 4 * 3600, 24 * 3600}

func number[T int | int64](n T) *float64 { return new(float64(n)) }

func flag(holds bool) *float64 { return number(map[bool]int{true: 1}[holds]) }

// Write writes every metric, with no timestamps, as the textfile collector wants them.
func Write(to io.Writer, g clientapi.Gauges, types []string) error {
	e := exposition{}
	for _, n := range g.Nodes {
		e.node(n)
	}
	e.findings(g)
	types = slices.Concat(types, slices.Collect(maps.Keys(g.Queued)), slices.Collect(maps.Keys(g.Running)), slices.Collect(maps.Keys(g.Totals.Types)))
	slices.Sort(types)
	for _, name := range slices.Compact(types) {
		e.jobs(g, name)
	}
	return e.writeTo(to)
}

func (e exposition) node(n clientapi.Node) {
	e.gauge("node_up", "Whether the node's agent is connected.", flag(n.State.Up()), "node", n.Name)
	for _, state := range []clientapi.NodeState{clientapi.Connecting, clientapi.Ready, clientapi.Busy, clientapi.Drained, clientapi.Down} {
		e.gauge("node_state", "Whether the node is in this state.", flag(n.State == state), "node", n.Name, "state", string(state))
	}
	if n.Slots != nil {
		e.gauge("node_slots", "The node's slots.", number(*n.Slots), "node", n.Name)
		e.gauge("node_slots_used", "The slots that jobs hold.", number(n.SlotsUsed), "node", n.Name)
	}
	e.gauge("node_score", "The node's score, which its tier rests on.", n.Score, "node", n.Name)
	for i, load := range []*float64{n.Load.CPU, n.Load.Memory, n.Load.Contention, n.Load.GPU} {
		e.gauge("node_load_ratio", "The node's load, from 0 to 1.", load, "node", n.Name, "resource", []string{"cpu", "memory", "contention", "gpu"}[i])
	}
}

func (e exposition) findings(g clientapi.Gauges) {
	seen := map[[4]string]bool{}
	for _, f := range g.Findings {
		for _, node := range append(slices.Clip(f.Nodes), "")[:max(1, len(f.Nodes))] {
			if labels := [4]string{string(f.Code), f.Severity.String(), node, strconv.FormatBool(!f.Silenced.IsZero())}; !seen[labels] {
				seen[labels] = true
				e.gauge("finding", "A finding that is open.", number(1), "code", labels[0], "severity", labels[1], "node", labels[2], "silenced", labels[3])
			}
		}
	}
	for severity := range checks.Critical + 1 {
		e.gauge("findings", "Open findings that are not silenced.", number(g.Counts[severity]), "severity", severity.String())
	}
}

func (e exposition) jobs(g clientapi.Gauges, name string) {
	e.gauge("jobs_queued", "Jobs and tasks that wait.", number(g.Queued[name]), "type", name)
	e.gauge("jobs_running", "Jobs and tasks that run.", number(g.Running[name]), "type", name)
	t := g.Totals.Types[name]
	if t == nil {
		t = &capacity.Tally{}
	}
	e.counter("jobs_arrived_total", "Jobs, tasks and retries that came, refused and rejected ones too.", t.Arrived, "type", name)
	e.counter("jobs_finished_total", "Attempts that ran to an end of their own.", t.Finished, "type", name)
	e.counter("jobs_good_total", "Attempts that succeeded within their type's slo.", t.Good, "type", name)
	e.counter("jobs_refused_total", "Submissions that were told to try later.", t.Refused, "type", name)
	e.counter("jobs_expired_total", "Jobs that did not start within their max_wait.", t.Expired, "type", name)
	e.counter("jobs_rejected_total", "Jobs that no node could run.", t.Rejected, "type", name)
	for i, h := range t.Times() {
		e.histogram("job_"+capacity.Phases[i]+"_seconds", "The "+capacity.Phases[i]+" time of attempts that finished.", h, "type", name)
	}
}
