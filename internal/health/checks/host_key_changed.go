package checks

import "hecate/internal/ssh"

var hostKeyChanged = Check{
	Code: "host-key-changed", Area: Fleet, Scope: OnAnyNode, Hides: []Code{everything},
	judge: func(e *Exam) {
		if f := e.Failure; f != nil && f.Problem == ssh.ChangedKey {
			e.report(Symptom{
				Severity: Critical, Summary: "its host key has changed", Since: e.LastHeard, Evidence: []string{f.Said, "hecate has stopped dialling it"},
				Cause: "it was reinstalled, another machine has its address, or someone is in between", Next: "compare the key at its own console; " + f.Advice,
			})
		}
	},
}
