package check

import "hecate/internal/vitals"

var logindKills = Check{
	Code: "logind-kills", Area: Host, needs: vitals.LogindProbe,
	judge: func(e *Exam) {
		if file := e.Now.KillsAtLogout; file != "" {
			e.report(Symptom{
				Severity: Warning, Summary: "logind kills its jobs at logout", Evidence: evidence("%s has logind end this user's processes with their session", file),
				Cause:   "KillUserProcesses or KillOnlyUsers is set, and the agent belongs to a login",
				Next:    "have your user listed in KillExcludeUsers, or let it linger and run the agent as a service",
				Command: "loginctl enable-linger && systemd-run --user hecate agent", Remote: true,
			})
		}
	},
}
