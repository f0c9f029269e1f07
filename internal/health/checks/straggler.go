package checks

import (
	"fmt"
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/render/units"
	"hecate/profile"
)

// Tasks differ, so it takes a node whose quick tasks are far slower than the others' slow ones.
var straggler = Check{
	Code: "straggler", Area: Fleet, Scope: OnNode, Fault: true,
	judge: func(e *Exam) {
		for _, work := range e.Swarm.Work {
			own := work.ByNode[e.Name]
			if work.Array == 0 || len(own.Times)+len(own.Running) < 2 {
				continue
			}
			others, allowance := e.elsewhere(work)
			if len(others) < 5 {
				continue
			}
			usual, bar := stats.Quantile(others, 0.5), e.farAbove(stats.Quantile(others, 0.75), 2*allowance)
			// A task that has not ended says only that it takes longer than it has, which is no evidence below the bar.
			times := slices.Concat(own.Times, slices.DeleteFunc(slices.Clone(own.Running), func(d time.Duration) bool { return d < bar }))
			if len(times) == 2 && !e.Track.firing() {
				bar = e.farAbove(stats.Quantile(others, 0.95), 3*allowance)
			}
			quick, median := stats.Quantile(times, 0.25), stats.Quantile(times, 0.5)
			slower := e.measure(ratio(median.Seconds(), usual.Seconds()))
			if len(times) < 2 || quick < bar {
				continue
			}
			e.report(Symptom{
				Severity: Warning, Job: new(work.Array.Ref()), Summary: fmt.Sprintf("tasks of job %s take %s times as long there", work.Array, units.Number(slower)),
				Evidence: []string{
					fmt.Sprintf("a median of %s over %d tasks, against %s over %d elsewhere", units.Duration(median), len(times), units.Duration(usual), len(others)),
					"its profile explains a factor of " + units.Number(allowance),
				},
				Cause: "something slows it that its profile did not see: heat, a slow disk or mount, or hidden load",
				Next:  "see where a task's time goes there, or drain it so that the rest run elsewhere", Command: "hecate drain " + e.Name,
			})
		}
	},
}

// farAbove returns some times d, and 200 ms more at least. It is less once that has been passed, so that a finding does not come and go.
func (e *Exam) farAbove(d time.Duration, times float64) time.Duration {
	more := max(200*time.Millisecond, time.Duration((times-1)*float64(d)))
	if e.Track.firing() {
		more = more * 3 / 4
	}
	return d + more
}

// peersCompared bounds the work of comparing one node with the rest.
const peersCompared = 16

// elsewhere returns the times of some work on other nodes, and how much slower this node's profile says that it is.
func (e *Exam) elsewhere(work Work) (times []time.Duration, allowance float64) {
	var ratios []float64
	for _, other := range e.Swarm.Nodes {
		if found := work.ByNode[other.Name].Times; other != e.Node && len(found) > 0 {
			if times, ratios = append(times, found...), append(ratios, handicap(e.Profile, other.Profile)); len(ratios) == peersCompared {
				break
			}
		}
	}
	return times, max(1, stats.Quantile(ratios, 0.5))
}

// handicap returns by how much one core of p is slower than one of other, at whichever it is worst at.
func handicap(p, other *profile.Profile) float64 {
	if p == nil || other == nil {
		return 1
	}
	cores := ratio(float64(p.Host.Cores), float64(other.Host.Cores))
	return max(1, ratio(other.GFLOPSScalar.Value, p.GFLOPSScalar.Value),
		cores*ratio(other.GFLOPS.Value, p.GFLOPS.Value), cores*ratio(other.MemoryGBps.Value, p.MemoryGBps.Value))
}
