package checks

var notifyFailing = Check{
	Code: "notify-failing", Area: Fleet, Scope: OnSwarm,
	judge: func(e *Exam) {
		if problem := e.Swarm.NotifyError; problem != "" {
			e.report(Symptom{
				Severity: Warning, Summary: "the notify command fails, so nobody is told", Evidence: []string{problem},
				Cause: "a mistake in it, or a service that it cannot reach", Next: "run it by hand with a line of JSON on its input; this clears when it next succeeds",
			})
		}
	},
}
