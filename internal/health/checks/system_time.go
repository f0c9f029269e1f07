package checks

import (
	"time"

	"hecate/internal/health/counters"
)

// Starting processes is honest work for a kernel, as in a build or an array of brief tasks.
var systemTime = Check{
	Code: "system-time", Area: Compute, Grace: 2 * time.Minute, needs: counters.CPUProbe, unit: percent,
	judge: func(e *Exam) {
		system, user := e.measure(e.cpu(func(c counters.CPU) float64 { return c.System })), e.cpu(func(c counters.CPU) float64 { return c.User })
		forks := e.rate(e.Now.CPU.Forks, e.Before.CPU.Forks)
		if system >= 0.4 && forks < 50*float64(e.Now.CPU.Cores) {
			e.report(Symptom{
				Severity: Warning, Summary: "the kernel takes " + percent(system) + " of its cores",
				Evidence: evidence("%s system time against %s user time, with %s new processes", percent(system), percent(user), perSecond(forks)),
				Cause:    "a flood of small system calls, page faults or contended locks", Next: "`hecate triage JOB` shows which job spends its time there",
				Command: "vmstat 1 5; " + topCPU, Remote: true,
			})
		}
	},
}
