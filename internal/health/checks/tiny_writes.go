package checks

import (
	"fmt"
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/units"
)

var tinyWrites = Check{
	Code: "tiny-writes", Area: Storage, Grace: 15 * time.Second,
	needs:       counters.DiskProbe,
	formatLevel: perSecond,
	evaluate:    checkTinyWrites,
}

func checkTinyWrites(e *Evaluation) {
	// hecate syncs its own records for every short task, so allow some writes for each new process.
	threshold := max(500, 30*e.rate(e.Now.CPU.Forks, e.Before.CPU.Forks))
	e.eachDisk(func(now, before counters.Disk) {
		writes := e.rate(now.Writes, before.Writes)
		e.recordLevel(writes)
		size := ratio(increase(now.Written, before.Written), increase(now.Writes, before.Writes))
		if writes < threshold || size > float64(16*units.KB) {
			return
		}
		rate := units.Number(writes)
		e.report(Symptom{
			Severity: Warning,
			Subject:  now.Name,
			Summary:  fmt.Sprintf("%s gets %s writes a second of only %s each", now.Name, rate, units.Bytes(int64(size))),
			Evidence: evidence("%s writes a second to %s move only %s", rate, now.Name, bytesPerSecond(writes*size)),
			Cause:    "a program that syncs after every record, or writes without a buffer",
			Next:     "find the job with `hecate triage JOB`, and make it write larger blocks and sync less often",
			Command:  blockedTasksCommand,
			Remote:   true,
		})
	})
}
