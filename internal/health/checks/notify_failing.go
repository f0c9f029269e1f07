package checks

var notifyFailing = Check{Code: "notify-failing", Area: SwarmArea, Scope: OnSwarm, evaluate: checkNotifyFailing}

func checkNotifyFailing(e *Evaluation) {
	if e.Swarm.NotifyError == "" {
		return
	}
	e.report(Symptom{
		Severity: Warning,
		Summary:  "the notify command fails, so notifications are lost",
		Evidence: []string{e.Swarm.NotifyError},
		Cause:    "the [notify] command in routing.toml has a mistake, or cannot reach the service that it calls",
		Next:     "run the command by hand with a line of JSON on stdin; the finding clears when a notification succeeds",
	})
}
