package checks

import "time"

var slurmDown = Check{Code: "slurm-down", Area: SwarmArea, Scope: OnNode, Grace: 30 * time.Second, evaluate: checkSlurmDown}

func checkSlurmDown(e *Evaluation) {
	if e.ClusterTrouble == "" {
		return
	}
	e.report(Symptom{
		Severity: Warning,
		Summary:  "the Slurm cluster is not accepting jobs",
		Evidence: []string{e.ClusterTrouble, "hecate keeps waiting for the jobs that are already on the cluster"},
		Cause:    "the cluster is under maintenance, or the Slurm controller is down",
		Next:     "look for a notice from the cluster's administrators",
		Command:  "scontrol ping; sinfo -R",
		Remote:   true,
	})
}
