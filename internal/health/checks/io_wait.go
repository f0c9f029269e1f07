package checks

import (
	"time"

	"hecate/internal/health/counters"
)

// Cores count as waiting only while they are idle, so on a busy machine pressure tells more.
var ioWait = Check{
	Code: "io-wait", Area: Storage, Grace: 15 * time.Second, Hides: []Code{"disk-saturated", "tiny-writes", "straggler"}, needs: counters.CPUProbe, unit: percent,
	judge: func(e *Exam) {
		idle, stalled := e.cpu(func(c counters.CPU) float64 { return c.IOWait }), e.share(e.Now.Stalls.IO, e.Before.Stalls.IO)
		if e.measure(max(idle, stalled)); idle < 0.2 && stalled < 0.35 {
			return
		}
		s := Symptom{
			Severity: Warning, Summary: "it waits for storage " + percent(e.Track.Level) + " of the time",
			Evidence: evidence("its cores were in I/O wait %s of the time", percent(idle)),
			Cause:    "more reading, writing or syncing than its storage can do", Next: "`hecate triage JOB` shows which job does it, and in what sizes",
			Command: blocked, Remote: true,
		}
		if stalled > 0 {
			s.Evidence[0] += ", and some task for " + percent(stalled)
		}
		e.report(s)
	},
}
