package checks

var stateUnsaved = Check{Code: "state-unsaved", Area: SwarmArea, Scope: OnSwarm, evaluate: checkStateUnsaved}

func checkStateUnsaved(e *Evaluation) {
	if e.Swarm.StoreError == "" {
		return
	}
	e.report(Symptom{
		Severity: Critical,
		Summary:  "the queue cannot be saved, so no job starts",
		Evidence: []string{e.Swarm.StoreError},
		Cause:    "the queue machine's disk is full or read-only",
		Next:     "free some space; hecate tries again every second",
		Command:  "hecate clean",
	})
}
