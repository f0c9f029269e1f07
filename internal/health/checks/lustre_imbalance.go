package checks

import "hecate/internal/health/counters"

var lustreImbalance = Check{
	Code: "lustre-imbalance", Area: Storage, BySubject: true, needs: counters.TargetProbe,
	judge: func(e *Exam) {
		for _, t := range e.Now.Targets {
			if e.measure(t.Most); t.Most >= 0.8 && t.Most-t.Mean >= 0.2 {
				e.report(Symptom{
					Severity: severity(t.Most >= 0.98), Subject: t.System, Summary: "the targets of " + t.System + " are unevenly filled",
					Evidence: evidence("%s is %s full, against a mean of %s over %d targets; a write to a full one fails", t.Fullest, percent(t.Most), percent(t.Mean), t.Count),
					Cause:    "a very large file with a stripe count of one", Next: "spread such files with `lfs migrate -c`",
					Command: "lfs df -h", Remote: true,
				})
			}
		}
	},
}
