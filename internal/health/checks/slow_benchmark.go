package checks

import "time"

var slowBenchmark = Check{
	Code: "slow-benchmark", Area: Compute, Scope: OnNode, Hides: []Code{"straggler"},
	judge: func(e *Exam) {
		if e.Slowdown != "" {
			e.report(Symptom{
				Severity: Warning, Summary: "it benchmarks well below its own past", Evidence: []string{e.Slowdown, "measured at " + e.Profile.TakenAt.Local().Format(time.DateTime)},
				Cause: "heat, a changed power setting, a lost memory channel or an ageing disk", Next: "measure it again while it is idle",
				Command: "hecate profile --node " + e.Name,
			})
		}
	},
}
