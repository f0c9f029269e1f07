package checks

import "hecate/internal/health/counters"

var lustreImbalance = Check{
	Code: "lustre-imbalance", Area: Storage, BySubject: true,
	needs:    counters.TargetProbe,
	evaluate: checkLustreImbalance,
}

func checkLustreImbalance(e *Evaluation) {
	for _, t := range e.Now.Targets {
		e.recordLevel(t.Max)
		if t.Max >= 0.8 && t.Max-t.Mean >= 0.2 {
			e.report(Symptom{
				Severity: criticalIf(t.Max >= criticallyFull),
				Subject:  t.FileSystem,
				Summary:  "the Lustre targets of " + t.FileSystem + " are unevenly filled",
				Evidence: evidence("%s is %s full, against a mean of %s over %d targets; writes to a full target fail",
					t.Fullest, percent(t.Max), percent(t.Mean), t.Count),
				Cause:   "a very large file with a stripe count of one",
				Next:    "restripe large files over more targets with `lfs migrate -c`",
				Command: "lfs df -h",
				Remote:  true,
			})
		}
	}
}
