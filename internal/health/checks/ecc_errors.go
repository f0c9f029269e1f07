package checks

import "hecate/internal/health/counters"

var eccErrors = Check{
	Code: "ecc-errors", Area: Memory, Fault: true, needs: counters.ECCProbe,
	judge: func(e *Exam) {
		now, before := e.Now.Memory, e.Before.Memory
		lost := rise(now.Uncorrected, before.Uncorrected)
		errors := e.tally(rise(now.Corrected, before.Corrected) + lost)
		if lost > 0 {
			e.Track.events[len(e.Track.events)-1].grave, errors.grave = true, true
		}
		if errors.count > 0 {
			e.report(Symptom{
				Severity: severity(errors.grave), Summary: count(errors.count, "memory error") + " in the last 15m", Since: errors.first, Latest: errors.last,
				Evidence: evidence("%d corrected and %d uncorrected since it booted", now.Corrected, now.Uncorrected),
				Cause:    "a failing memory module; corrected errors often come before ones that are not", Next: "find the module and have it replaced",
				Command: "grep . /sys/devices/system/edac/mc/mc*/*/dimm_ce_count", Remote: true,
			})
		}
	},
}
