package checks

import "time"

// Power describes a node that hecate starts and stops.
type Power struct {
	// Resting is set if the node is off, or on its way on or off, on purpose.
	Resting, Paid bool
	// StartError and StopError say why the last try failed, or are empty.
	StartError, StopError string
	// NewKey is the fingerprint of a host key that was accepted at the last start, or is empty.
	NewKey string
	// Since is when the power last changed.
	Since time.Time
}

var (
	startFailed = Check{Code: "start-failed", Area: SwarmArea, Scope: OnAnyNode, evaluate: checkStartFailed}
	stopFailed  = Check{Code: "stop-failed", Area: SwarmArea, Scope: OnAnyNode, evaluate: checkStopFailed}
	newHostKey  = Check{Code: "new-host-key", Area: SwarmArea, Scope: OnAnyNode, evaluate: checkNewHostKey}
	budgetSpent = Check{Code: "budget-spent", Area: SwarmArea, Scope: OnSwarm, evaluate: checkBudgetSpent}
)

// powerNewsLasts is how long a failed start or a new key is reported.
const powerNewsLasts = time.Hour

func checkStartFailed(e *Evaluation) {
	if e.Power.StartError == "" || e.Swarm.Now.Sub(e.Power.Since) > powerNewsLasts {
		return
	}
	e.report(Symptom{
		Severity: Warning, Summary: "did not start", Evidence: []string{e.Power.StartError},
		Cause:   "a quota, no capacity, a mistake in the table, or a machine that does not wake",
		Next:    "its jobs go to other nodes meanwhile; try it by hand",
		Command: "hecate wake " + e.Name,
	})
}

func checkStopFailed(e *Evaluation) {
	if e.Power.StopError == "" {
		return
	}
	s := Symptom{
		Severity: Warning, Summary: "did not stop", Evidence: []string{e.Power.StopError},
		Cause:   "its stop command fails, or has no effect",
		Next:    "hecate tries again; stop it in another way, and mend the command",
		Command: "hecate sleep " + e.Name,
	}
	if e.Power.Paid {
		s.Severity, s.Summary = Critical, "did not stop, and may still cost money"
	}
	e.report(s)
}

func checkNewHostKey(e *Evaluation) {
	if e.Power.NewKey == "" || e.Swarm.Now.Sub(e.Power.Since) > powerNewsLasts {
		return
	}
	e.report(Symptom{
		Severity: Warning, Summary: "a new host key was accepted", Evidence: []string{"its fingerprint is " + e.Power.NewKey},
		Cause: `it was started from a new disk, and the table has new_disk = "trust"`,
		Next:  "if it should have kept its disk, stop it and compare the key with that on its console",
	})
}

func checkBudgetSpent(e *Evaluation) {
	if e.Swarm.OverBudget == "" {
		return
	}
	e.report(Symptom{
		Severity: Warning, Summary: e.Swarm.OverBudget, Evidence: []string{"paid nodes get no new job until midnight"},
		Cause:   "the paid nodes have cost budget_per_day, and go on costing until their running jobs end",
		Next:    "cancel those jobs, or raise the budget",
		Command: "hecate capacity",
	})
}
