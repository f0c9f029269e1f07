package checks

import (
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

var mountHung = Check{
	Code: "mount-hung", Area: Storage, Grace: 10 * time.Second, Fault: true, needs: counters.MountProbe,
	Hides: []Code{"io-wait", "fs-retransmits", "job-stalled", "straggler", "failing-node", "kernel-errors"},
	judge: func(e *Exam) {
		for _, m := range e.Now.Mounts {
			s := Symptom{
				Severity: Critical, Subject: m.Path, Summary: m.Path + " does not answer",
				Evidence: evidence("%s (%s) has not answered for %s", m.Path, m.Type, units.Duration(m.Silent)),
				Cause:    "its server is down or cannot be reached, or its export has changed", Next: "check the server; keep ls and df away from the mount, as they hang too",
				Command: "grep -F " + text.Quote(" "+m.Path+" ") + " /proc/mounts; " + blocked, Remote: true,
			}
			if m.Error != "" {
				s.Evidence = evidence("%s (%s) answers: %s", m.Path, m.Type, m.Error)
			}
			if e.measure(m.Silent.Seconds()); m.Silent > 0 || m.Error != "" {
				e.report(s)
			}
		}
	},
}
