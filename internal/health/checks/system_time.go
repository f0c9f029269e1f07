package checks

import (
	"time"

	"hecate/internal/health/counters"
)

var systemTime = Check{
	Code: "system-time", Area: Compute, Grace: 2 * time.Minute,
	needs:       counters.CPUProbe,
	formatLevel: percent,
	evaluate:    checkSystemTime,
}

// checkSystemTime stays quiet while many processes are started. High system time is normal then, as in a build or an
// array of short tasks.
func checkSystemTime(e *Evaluation) {
	now, before := e.Now.CPU, e.Before.CPU
	system := e.cpuShare(now.System, before.System)
	e.recordLevel(system)
	forks := e.rate(now.Forks, before.Forks)
	if system >= 0.4 && forks < 50*float64(now.Cores) {
		e.report(Symptom{
			Severity: Warning,
			Summary:  "the kernel uses " + percent(system) + " of the CPU time",
			Evidence: evidence("%s system time against %s user time, with %s new processes",
				percent(system), percent(e.cpuShare(now.User, before.User)), perSecond(forks)),
			Cause:   "a flood of small system calls, page faults or contended locks",
			Next:    "run `hecate triage JOB` on the node's jobs to see which one spends its time in the kernel",
			Command: "vmstat 1 5; " + topCPUCommand,
			Remote:  true,
		})
	}
}
