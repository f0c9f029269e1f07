// Package prometheus writes the swarm's metrics in Prometheus's text format. Metrics and labels may be added, but are
// never renamed or removed.
//
// The format is written by hand, because github.com/prometheus/common/expfmt would slow the start of every command.
// Version 0.74 links net/http and 15 other packages that need initialising, which adds 0.22 ms to hecate's 1.5 ms of
// package initialisation (GODEBUG=inittrace=1, best of 41 runs, Go 1.26, linux/amd64). The tests check the output with
// expfmt's parser.
package prometheus

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strconv"

	"hecate/internal/capacity"
	"hecate/internal/health/checks"
	"hecate/internal/protocol/clientapi"
)

// bucketBounds are the upper bounds of every histogram's buckets, in seconds.
var bucketBounds = []float64{
	0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600, 4 * 3600, 24 * 3600,
}

var nodeStates = []clientapi.NodeState{
	clientapi.Connecting, clientapi.Ready, clientapi.Busy, clientapi.Drained, clientapi.Down,
}

func number[T int | int64](n T) *float64 { return new(float64(n)) }

func boolean(b bool) *float64 {
	if b {
		return number(1)
	}
	return number(0)
}

// Write writes every metric. It writes no timestamps, which node_exporter's textfile collector does not accept. Each of
// types gets its job metrics even if it has had no jobs.
func Write(to io.Writer, g clientapi.Gauges, types []string) error {
	e := exposition{}
	for _, n := range g.Nodes {
		e.node(n)
	}
	e.findings(g)
	types = slices.Clone(types)
	types = slices.AppendSeq(types, maps.Keys(g.Queued))
	types = slices.AppendSeq(types, maps.Keys(g.Running))
	types = slices.AppendSeq(types, maps.Keys(g.Totals.Types))
	slices.Sort(types)
	for _, name := range slices.Compact(types) {
		e.jobs(g, name)
	}
	return e.writeTo(to)
}

func (e exposition) node(n clientapi.Node) {
	gauge := func(name, help string, value *float64, labels ...string) {
		e.gauge(name, help, value, append([]string{"node", n.Name}, labels...)...)
	}
	gauge("node_up", "Whether the node's agent is connected.", boolean(n.State.Up()))
	for _, state := range nodeStates {
		gauge("node_state", "Whether the node is in this state.", boolean(n.State == state), "state", string(state))
	}
	if n.Slots != nil {
		gauge("node_slots", "The node's slots.", number(*n.Slots))
		gauge("node_slots_used", "The slots that jobs hold.", number(n.SlotsUsed))
	}
	gauge("node_score", "The node's score, which its tier rests on.", n.Score)
	load := func(resource string, value *float64) {
		gauge("node_load_ratio", "The node's load, from 0 to 1.", value, "resource", resource)
	}
	load("cpu", n.Load.CPU)
	load("memory", n.Load.Memory)
	load("contention", n.Load.Contention)
	load("gpu", n.Load.GPU)
}

func (e exposition) findings(g clientapi.Gauges) {
	seen := map[[8]string]bool{} // two findings may have the same labels, but a series may appear only once
	for _, f := range g.Findings {
		nodes := f.Nodes
		if len(nodes) == 0 {
			nodes = []string{""}
		}
		silenced := strconv.FormatBool(!f.SilencedUntil.IsZero())
		for _, node := range nodes {
			labels := [8]string{"code", string(f.Code), "severity", f.Severity.String(), "node", node, "silenced", silenced}
			if !seen[labels] {
				seen[labels] = true
				e.gauge("finding", "A finding that is open.", number(1), labels[:]...)
			}
		}
	}
	for severity := range checks.Critical + 1 {
		count := number(g.Counts[severity])
		e.gauge("findings", "Open findings that are not silenced.", count, "severity", severity.String())
	}
}

func (e exposition) jobs(g clientapi.Gauges, jobType string) {
	e.gauge("jobs_queued", "Jobs and tasks that wait.", number(g.Queued[jobType]), "type", jobType)
	e.gauge("jobs_running", "Jobs and tasks that run.", number(g.Running[jobType]), "type", jobType)
	t := cmp.Or(g.Totals.Types[jobType], &capacity.Tally{})
	counter := func(name, help string, value int64) { e.counter(name, help, value, "type", jobType) }
	counter("jobs_arrived_total", "Jobs, tasks and retries submitted, including refused and rejected ones.", t.Arrived)
	counter("jobs_finished_total", "Attempts that ran to an end of their own.", t.Finished)
	counter("jobs_good_total", "Attempts that succeeded within their type's slo.", t.Good)
	counter("jobs_refused_total", "Submissions that were told to try later.", t.Refused)
	counter("jobs_expired_total", "Jobs that did not start within their max_wait.", t.Expired)
	counter("jobs_rejected_total", "Jobs that no node could run.", t.Rejected)
	for i, h := range t.Times() {
		phase := capacity.Phases[i]
		e.histogram("job_"+phase+"_seconds", "The "+phase+" time of attempts that finished.", h, "type", jobType)
	}
}
