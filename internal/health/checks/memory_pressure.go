package checks

import (
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/units"
)

var memoryPressure = Check{
	Code: "memory-pressure", Area: Memory, Grace: 15 * time.Second,
	Hides:       []Code{"io-wait", "system-time", "straggler"},
	needs:       counters.StallProbe,
	formatLevel: percent,
	evaluate:    checkMemoryPressure,
}

// criticalMemoryStall is the fraction of time stalled on memory at which a finding becomes critical.
const criticalMemoryStall = 0.4

func checkMemoryPressure(e *Evaluation) {
	stalled := e.timeShare(e.Now.Stalls.Memory, e.Before.Stalls.Memory)
	e.recordLevel(stalled)
	if stalled < 0.1 {
		return
	}
	s := Symptom{
		Severity: criticalIf(stalled >= criticalMemoryStall),
		Summary:  "processes wait for memory " + percent(stalled) + " of the time",
		Evidence: evidence("at least one process was waiting for memory %s of the time", percent(stalled)),
		Cause:    "too little memory is left to cache the files in use, or a cgroup is at its memory limit",
		Next:     "stop the largest process, and submit jobs with --mem",
		Command:  topMemoryCommand,
		Remote:   true,
	}
	if e.Sample != nil && e.Sample.Memory != nil {
		s.addEvidence("%s is available", units.Bytes(e.Sample.MemoryAvailable))
	}
	e.report(s)
}
