package checks

import (
	"time"

	"hecate/internal/health/counters"
)

// A fast disk can be always busy and far from full, so its requests must be slow as well.
var diskSaturated = Check{
	Code: "disk-saturated", Area: Storage, Grace: 30 * time.Second, Hides: []Code{"straggler"}, needs: counters.DiskProbe, unit: duration,
	judge: func(e *Exam) {
		paired(e.Now.Disks, e.Before.Disks, diskName, func(now, before counters.Disk) {
			requests, busy := rise(now.Reads+now.Writes, before.Reads+before.Writes), e.share(now.Busy, before.Busy)
			latency := e.measure(ratio(rise(now.Waited, before.Waited), requests) / float64(time.Second))
			if busy >= 0.9 && e.standsOut(latency, 0.01, 0.05) {
				e.report(Symptom{
					Severity: Warning, Subject: now.Name, Summary: now.Name + " is saturated: a request takes " + duration(latency),
					Evidence: evidence("%s is %s busy with %s requests of %s each", now.Name, percent(busy), perSecond(requests/e.seconds()), duration(latency)),
					Cause:    "more requests than the device can serve, or a device that is failing", Next: "run fewer such jobs at once; if it is idle and still slow, check its health",
					Command: blocked, Remote: true,
				})
			}
		})
	},
}
