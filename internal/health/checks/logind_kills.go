package checks

import (
	"hecate/internal/health/counters"
	"hecate/internal/render/text"
)

var logindKills = Check{
	Code: "logind-kills", Area: Host, needs: counters.LogindProbe,
	judge: func(e *Exam) {
		s := Symptom{
			Severity: Warning, Summary: "logind kills its jobs at logout",
			Next: "let your user linger, which needs no root on most systems", Command: "loginctl enable-linger", Remote: true,
		}
		switch {
		case e.Now.StopsAtLogout:
			s.Evidence = evidence("the agent runs under this user's systemd, and the user does not linger")
			s.Cause = "without linger, logind stops a user's systemd at the last logout, with all that runs under it"
			if e.Local { // as on any desktop where hecate was started in a terminal
				s.Severity = Info
			}
		case e.Now.KillsAtLogout != "":
			s.Evidence = evidence("%s has logind end this user's processes with their session", e.Now.KillsAtLogout)
			s.Cause = "KillUserProcesses or KillOnlyUsers is set, and the agent belongs to a login"
		default:
			return
		}
		if program := e.Now.ServiceProgram; program != "" {
			s.Next, s.Command = "run the agent as a service, or have your user listed in KillExcludeUsers", text.Quote(program)+" agent --install"
		}
		e.report(s)
	},
}
