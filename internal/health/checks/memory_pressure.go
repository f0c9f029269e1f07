package checks

import (
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/units"
)

var memoryPressure = Check{
	Code: "memory-pressure", Area: Memory, Grace: 15 * time.Second, Hides: []Code{"io-wait", "system-time", "straggler"}, needs: counters.StallProbe, unit: percent,
	judge: func(e *Exam) {
		stalled := e.measure(e.share(e.Now.Stalls.Memory, e.Before.Stalls.Memory))
		if stalled < 0.1 {
			return
		}
		s := Symptom{
			Severity: severity(stalled >= 0.4), Summary: "it waits for memory " + percent(stalled) + " of the time",
			Evidence: evidence("tasks stalled on memory %s of the time", percent(stalled)),
			Cause:    "too little memory is left for the files in use, or a cgroup is at its limit", Next: "stop the largest process, and give jobs --mem",
			Command: topMemory, Remote: true,
		}
		if e.Sample != nil && e.Sample.Memory != nil {
			s.Evidence = append(s.Evidence, units.Bytes(e.Sample.MemoryAvailable)+" is available")
		}
		e.report(s)
	},
}
