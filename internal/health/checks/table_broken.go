package checks

var tableBroken = Check{Code: "table-broken", Area: SwarmArea, Scope: OnSwarm, evaluate: checkTableBroken}

func checkTableBroken(e *Evaluation) {
	if e.Swarm.TableError == "" {
		return
	}
	e.report(Symptom{
		Severity: Critical,
		Summary:  "routing.toml is broken, so new jobs are refused",
		Evidence: []string{e.Swarm.TableError, "queued jobs still use the last valid table"},
		Cause:    "an edit introduced a mistake",
		Next:     "fix that line; hecate reloads the file within two seconds",
		Command:  "hecate check",
	})
}
