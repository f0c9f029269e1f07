package checks

import "time"

var slowBenchmark = Check{
	Code: "slow-benchmark", Area: Compute, Scope: OnNode,
	Hides:    []Code{"straggler"},
	evaluate: checkSlowBenchmark,
}

func checkSlowBenchmark(e *Evaluation) {
	if e.Slowdown == "" || e.Profile == nil { // both come from the node, which may send one without the other
		return
	}
	e.report(Symptom{
		Severity: Warning,
		Summary:  "benchmarks are much slower than before",
		Evidence: []string{e.Slowdown, "measured at " + e.Profile.TakenAt.Local().Format(time.DateTime)},
		Cause:    "overheating, a changed power setting, a failed memory channel or an ageing disk",
		Next:     "profile the node again while it is idle",
		Command:  "hecate profile --node " + e.Name,
	})
}
