package checks

var tableBroken = Check{
	Code: "table-broken", Area: Fleet, Scope: OnSwarm,
	judge: func(e *Exam) {
		if problem := e.Swarm.TableError; problem != "" {
			e.report(Symptom{
				Severity: Critical, Summary: "routing.toml is broken, so new jobs are refused", Evidence: []string{problem, "the last good table is in force for queued jobs"},
				Cause: "an edit with a mistake in it", Next: "mend that line; it applies within two seconds", Command: "hecate check",
			})
		}
	},
}
