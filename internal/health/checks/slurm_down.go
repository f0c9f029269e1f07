package checks

import "time"

var slurmDown = Check{
	Code: "slurm-down", Area: Fleet, Scope: OnNode, Grace: 30 * time.Second,
	judge: func(e *Exam) {
		if e.ClusterTrouble != "" {
			e.report(Symptom{
				Severity: Warning, Summary: "its cluster takes no jobs", Evidence: []string{e.ClusterTrouble, "the jobs that it has are not given up"},
				Cause: "maintenance, or a controller that is down", Next: "look for a notice from its administrators", Command: "scontrol ping; sinfo -R", Remote: true,
			})
		}
	},
}
