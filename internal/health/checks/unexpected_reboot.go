package checks

import "hecate/internal/render/units"

var unexpectedReboot = Check{
	Code: "unexpected-reboot", Area: Host, Scope: OnNode, Fault: true,
	evaluate: checkUnexpectedReboot,
}

func checkUnexpectedReboot(e *Evaluation) {
	age := e.Swarm.Now.Sub(e.Rebooted)
	if e.Rebooted.IsZero() || age > eventWindow {
		return
	}
	s := Symptom{
		Severity: Warning,
		Summary:  "restarted without being drained",
		Evidence: evidence("the node was back at %s, %s ago; any jobs that were running on it are lost",
			timeOfDay(e.Rebooted), units.Age(age)),
		Cause:   "a power cut, a crash or an automatic update",
		Next:    "read the end of the previous boot's log; `hecate jobs --state lost` lists the jobs to retry",
		Command: "journalctl -b -1 -n 30 --no-pager",
		Remote:  true,
		Since:   e.Rebooted,
		Latest:  e.Rebooted,
		Onset:   e.WentDown,
	}
	if e.Local { // the operator most likely knows that their own machine restarted
		s.Severity = Info
	}
	e.report(s)
}
