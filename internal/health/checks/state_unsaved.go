package checks

var stateUnsaved = Check{
	Code: "state-unsaved", Area: Fleet, Scope: OnSwarm,
	judge: func(e *Exam) {
		if problem := e.Swarm.StoreError; problem != "" {
			e.report(Symptom{
				Severity: Critical, Summary: "the queue cannot be saved, so no job starts", Evidence: []string{problem},
				Cause: "this machine's disk is full or read-only", Next: "free some space; hecate tries again every second", Command: "hecate clean",
			})
		}
	},
}
