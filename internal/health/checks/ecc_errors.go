package checks

import "hecate/internal/health/counters"

var eccErrors = Check{
	Code: "ecc-errors", Area: Memory, Fault: true,
	needs:    counters.ECCProbe,
	evaluate: checkECCErrors,
}

func checkECCErrors(e *Evaluation) {
	now, before := e.Now.Memory, e.Before.Memory
	uncorrected := increase(now.Uncorrected, before.Uncorrected)
	recent := e.addEvent(increase(now.Corrected, before.Corrected)+uncorrected, uncorrected > 0)
	if recent.count == 0 {
		return
	}
	e.report(Symptom{
		Severity: criticalIf(recent.critical),
		Summary:  count(recent.count, "memory error") + " in the last 15m",
		Evidence: evidence("%d corrected and %d uncorrected ECC errors since boot", now.Corrected, now.Uncorrected),
		Cause:    "a failing memory module; corrected errors often come before uncorrectable ones",
		Next:     "find the module with the highest error count and have it replaced",
		Command:  "grep . /sys/devices/system/edac/mc/mc*/*/dimm_ce_count",
		Remote:   true,
		Since:    recent.first,
		Latest:   recent.last,
	})
}
