package checks

import (
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/units"
)

// hecate syncs its own records for every brief task, so starting many processes excuses them.
var tinyWrites = Check{
	Code: "tiny-writes", Area: Storage, Grace: 15 * time.Second, needs: counters.DiskProbe, unit: perSecond,
	judge: func(e *Exam) {
		forks := e.rate(e.Now.CPU.Forks, e.Before.CPU.Forks)
		paired(e.Now.Disks, e.Before.Disks, diskName, func(now, before counters.Disk) {
			writes, size := e.measure(e.rate(now.Writes, before.Writes)), ratio(rise(now.Written, before.Written), rise(now.Writes, before.Writes))
			if writes >= max(500, 30*forks) && size <= float64(16*units.KB) {
				e.report(Symptom{
					Severity: Warning, Subject: now.Name, Summary: now.Name + " takes " + units.Number(writes) + " writes a second, of " + units.Bytes(int64(size)),
					Evidence: evidence("%s writes a second to %s move only %s", units.Number(writes), now.Name, bytesPerSecond(writes*size)),
					Cause:    "a program that syncs after every record, or writes without a buffer", Next: "`hecate triage JOB` finds it; have it write in larger pieces and sync less often",
					Command: blocked, Remote: true,
				})
			}
		})
	},
}
