package checks

import "hecate/internal/ssh"

var hostKeyChanged = Check{
	Code: "host-key-changed", Area: SwarmArea, Scope: OnAnyNode,
	Hides:    []Code{allCodes},
	evaluate: checkHostKeyChanged,
}

func checkHostKeyChanged(e *Evaluation) {
	if e.Failure == nil || e.Failure.Problem != ssh.ChangedKey || e.Power.Resting {
		return
	}
	e.report(Symptom{
		Severity: Critical,
		Summary:  "the SSH host key has changed",
		Evidence: []string{e.Failure.Said, "hecate has stopped connecting to the node"},
		Cause:    "the node was reinstalled, another machine has its address, or someone is intercepting the connection",
		Next:     "verify the new key on the machine's own console; " + e.Failure.Advice,
		Since:    e.LastHeard,
	})
}
