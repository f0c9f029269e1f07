package checks

import (
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

var mountHung = Check{
	Code: "mount-hung", Area: Storage, Grace: 10 * time.Second, Fault: true,
	Hides:    []Code{"io-wait", "fs-retransmits", "job-stalled", "straggler", "failing-node", "kernel-errors"},
	needs:    counters.MountProbe,
	evaluate: checkMountHung,
}

func checkMountHung(e *Evaluation) {
	for _, m := range e.Now.Mounts {
		e.recordLevel(m.HungFor.Seconds())
		var detail string
		switch {
		case m.Error != "":
			detail = "returns an error: " + m.Error
		case m.HungFor > 0:
			detail = "has not answered for " + units.Duration(m.HungFor)
		default:
			continue
		}
		e.report(Symptom{
			Severity: Critical,
			Subject:  m.Path,
			Summary:  m.Path + " does not answer",
			Evidence: evidence("%s (%s) %s", m.Path, m.Type, detail),
			Cause:    "the file server is down or unreachable, or its export has changed",
			Next:     "check the file server; do not run ls or df on the mount, because they will hang too",
			Command:  "grep -F " + text.Quote(" "+m.Path+" ") + " /proc/mounts; " + blockedTasksCommand,
			Remote:   true,
		})
	}
}
