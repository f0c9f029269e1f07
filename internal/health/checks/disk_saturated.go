package checks

import (
	"time"

	"hecate/internal/health/counters"
)

var diskSaturated = Check{
	Code: "disk-saturated", Area: Storage, Grace: 30 * time.Second,
	Hides:       []Code{"straggler"},
	needs:       counters.DiskProbe,
	formatLevel: duration,
	evaluate:    checkDiskSaturated,
}

// checkDiskSaturated also requires slow requests, because a fast disk can be busy all the time with capacity to spare.
func checkDiskSaturated(e *Evaluation) {
	e.eachDisk(func(now, before counters.Disk) {
		requests := increase(now.Reads+now.Writes, before.Reads+before.Writes)
		latency := ratio(increase(now.Waited, before.Waited), requests) / float64(time.Second)
		e.recordLevel(latency)
		busy := e.timeShare(now.Busy, before.Busy)
		if busy < 0.9 || !e.isHigh(latency, 0.01, 0.05) {
			return
		}
		e.report(Symptom{
			Severity: Warning,
			Subject:  now.Name,
			Summary:  now.Name + " is saturated: a request takes " + duration(latency),
			Evidence: evidence("%s is %s busy with %s requests of %s each",
				now.Name, percent(busy), perSecond(requests/e.interval()), duration(latency)),
			Cause:   "the device gets more requests than it can serve, or is failing",
			Next:    "run fewer I/O-heavy jobs at once; if the device is still slow under light load, check it with smartctl",
			Command: blockedTasksCommand,
			Remote:  true,
		})
	})
}
