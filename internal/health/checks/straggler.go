package checks

import (
	"fmt"
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/render/units"
	"hecate/profile"
)

var straggler = Check{Code: "straggler", Area: SwarmArea, Scope: OnNode, Fault: true, evaluate: checkStraggler}

// maxPeersCompared bounds the cost of comparing one node with the others.
const maxPeersCompared = 16

func checkStraggler(e *Evaluation) {
	for _, work := range e.Swarm.Work {
		if work.Array != 0 {
			checkArraySpeed(e, work)
		}
	}
}

// checkArraySpeed compares one array's run times on this node with those elsewhere. Tasks vary in length, so it fires
// only if even the node's fast tasks are much slower than the slow tasks of the other nodes.
func checkArraySpeed(e *Evaluation, work Work) {
	here := work.ByNode[e.Name]
	if len(here.Times)+len(here.Running) < 2 {
		return
	}
	elsewhere, expectedSlowdown := e.timesElsewhere(work)
	if len(elsewhere) < 5 {
		return
	}
	threshold := e.slowThreshold(stats.Quantile(elsewhere, 0.75), 2*expectedSlowdown)
	// A running task's elapsed time is only a lower bound, so it counts only once it has reached the threshold.
	overdue := slices.DeleteFunc(slices.Clone(here.Running), func(d time.Duration) bool { return d < threshold })
	times := slices.Concat(here.Times, overdue)
	if len(times) == 2 && !e.History.firing() { // two tasks are weak evidence, so they must be slower still
		threshold = e.slowThreshold(stats.Quantile(elsewhere, 0.95), 3*expectedSlowdown)
	}
	median, medianElsewhere := stats.Quantile(times, 0.5), stats.Quantile(elsewhere, 0.5)
	slowdown := ratio(median.Seconds(), medianElsewhere.Seconds())
	e.recordLevel(slowdown)
	if len(times) < 2 || stats.Quantile(times, 0.25) < threshold {
		return
	}
	factor := units.Number(slowdown)
	s := Symptom{
		Severity: Warning,
		Job:      new(work.Array.Ref()),
		Summary:  fmt.Sprintf("tasks of job %s take %s times as long as on other nodes", work.Array, factor),
		Cause:    "a slowdown that the node's profile did not measure: overheating, a slow disk or mount, or hidden load",
		Next:     "sample a task on this node with `hecate triage JOB`, or drain the node so that the rest run elsewhere",
		Command:  "hecate drain " + e.Name,
	}
	s.addEvidence("a median of %s over %d tasks, against %s over %d elsewhere",
		units.Duration(median), len(times), units.Duration(medianElsewhere), len(elsewhere))
	s.addEvidence("the node's profile explains a factor of %s", units.Number(expectedSlowdown))
	e.report(s)
}

// slowThreshold returns d times factor, but at least 200 ms more than d. The margin is smaller while the check is
// firing, so that the finding does not flap.
func (e *Evaluation) slowThreshold(d time.Duration, factor float64) time.Duration {
	margin := max(200*time.Millisecond, time.Duration((factor-1)*float64(d)))
	if e.History.firing() {
		margin = margin * 3 / 4
	}
	return d + margin
}

// timesElsewhere returns the work's run times on other nodes, and how many times slower than those nodes this node's
// profile predicts it to be (at least 1).
func (e *Evaluation) timesElsewhere(work Work) (times []time.Duration, expectedSlowdown float64) {
	var slowdowns []float64
	for _, other := range e.Swarm.Nodes {
		theirs := work.ByNode[other.Name].Times
		if other == e.Node || len(theirs) == 0 {
			continue
		}
		times = append(times, theirs...)
		slowdowns = append(slowdowns, perCoreSlowdown(e.Profile, other.Profile))
		if len(slowdowns) == maxPeersCompared {
			break
		}
	}
	return times, max(1, stats.Quantile(slowdowns, 0.5))
}

// perCoreSlowdown returns how many times slower one core of p is than one core of other, on p's worst benchmark.
func perCoreSlowdown(p, other *profile.Profile) float64 {
	if p == nil || other == nil {
		return 1
	}
	cores := ratio(float64(p.Host.Cores), float64(other.Host.Cores))
	scalar := ratio(other.GFLOPSScalar.Value, p.GFLOPSScalar.Value)
	vector := cores * ratio(other.GFLOPS.Value, p.GFLOPS.Value)
	memory := cores * ratio(other.MemoryGBps.Value, p.MemoryGBps.Value)
	return max(1, scalar, vector, memory)
}
