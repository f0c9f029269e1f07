package checks

import (
	"time"

	"hecate/internal/health/counters"
)

var ioWait = Check{
	Code: "io-wait", Area: Storage, Grace: 15 * time.Second,
	Hides:       []Code{"disk-saturated", "tiny-writes", "straggler"},
	needs:       counters.CPUProbe,
	formatLevel: percent,
	evaluate:    checkIOWait,
}

// checkIOWait also uses I/O pressure (PSI), because the kernel counts iowait only on idle cores.
func checkIOWait(e *Evaluation) {
	iowait := e.cpuShare(e.Now.CPU.IOWait, e.Before.CPU.IOWait)
	stalled := e.timeShare(e.Now.Stalls.IO, e.Before.Stalls.IO)
	level := max(iowait, stalled)
	e.recordLevel(level)
	if iowait < 0.2 && stalled < 0.35 {
		return
	}
	detail := "the cores were in I/O wait " + percent(iowait) + " of the time"
	if stalled > 0 {
		detail += "; at least one process was waiting for I/O " + percent(stalled) + " of the time"
	}
	e.report(Symptom{
		Severity: Warning,
		Summary:  "processes wait for storage " + percent(level) + " of the time",
		Evidence: []string{detail},
		Cause:    "more reading, writing or syncing than the storage can handle",
		Next:     "run `hecate triage JOB` on the node's jobs to see which one does the I/O, and in what request sizes",
		Command:  blockedTasksCommand,
		Remote:   true,
	})
}
