package checks

import (
	"hecate/internal/health/counters"
	"hecate/internal/render/text"
)

var logindKills = Check{
	Code: "logind-kills", Area: Host,
	needs:    counters.LogindProbe,
	evaluate: checkLogindKills,
}

func checkLogindKills(e *Evaluation) {
	s := Symptom{
		Severity: Warning,
		Summary:  "logind will kill jobs at logout",
		Next:     "enable lingering for your user; on most systems this does not need root",
		Command:  "loginctl enable-linger",
		Remote:   true,
	}
	switch {
	case e.Now.StopsAtLogout:
		s.addEvidence("the agent runs under the user's systemd instance, and lingering is off")
		s.Cause = "without lingering, logind stops the user's systemd instance and all its processes at the last logout"
		if e.Local { // normal on a desktop where hecate was started from a terminal
			s.Severity = Info
		}
	case e.Now.KillsAtLogout != "":
		s.addEvidence("%s tells logind to kill this user's processes when their session ends", e.Now.KillsAtLogout)
		s.Cause = "KillUserProcesses or KillOnlyUsers is set, and the agent runs inside a login session"
	default:
		return
	}
	if program := e.Now.ServiceProgram; program != "" {
		s.Next = "run the agent as a service, or have your user listed in KillExcludeUsers"
		s.Command = text.Quote(program) + " agent --install"
	}
	e.report(s)
}
