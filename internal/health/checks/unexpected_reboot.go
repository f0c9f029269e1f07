package checks

import (
	"time"

	"hecate/internal/render/units"
)

// A reboot is expected of a node that its operator has drained. This machine's own is only news.
var unexpectedReboot = Check{
	Code: "unexpected-reboot", Area: Host, Scope: OnNode, Fault: true,
	judge: func(e *Exam) {
		if e.Rebooted.IsZero() || e.Swarm.Now.Sub(e.Rebooted) > recent {
			return
		}
		s := Symptom{
			Severity: Warning, Summary: "it restarted without being drained", Since: e.Rebooted, Latest: e.Rebooted,
			Evidence: evidence("it was back at %s, %s ago; what ran there is lost", e.Rebooted.Local().Format(time.TimeOnly), units.Age(e.Swarm.Now.Sub(e.Rebooted))),
			Cause:    "a power cut, a crash or an automatic update", Next: "read how its last boot ended; `hecate jobs --state lost` lists what to retry",
			Command: "journalctl -b -1 -n 30 --no-pager", Remote: true,
		}
		if e.Local {
			s.Severity = Info
		}
		e.report(s)
	},
}
