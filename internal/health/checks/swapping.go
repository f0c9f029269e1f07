package checks

import (
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/units"
)

// Pages that go out and stay out cost little. It is reading them back that hurts.
var swapping = Check{
	Code: "swapping", Area: Memory, Grace: 10 * time.Second, needs: counters.SwapProbe, unit: bytesPerSecond,
	Hides: []Code{"memory-pressure", "io-wait", "disk-saturated", "tiny-writes", "system-time", "straggler", "job-stalled", "slow-link"},
	judge: func(e *Exam) {
		now, before := e.Now.Memory, e.Before.Memory
		in, out := e.rate(now.SwappedIn, before.SwappedIn), e.rate(now.SwappedOut, before.SwappedOut)
		if e.measure(in + out); in < float64(units.MB) && out < float64(10*units.MB) {
			return
		}
		stalled := e.share(e.Now.Stalls.Memory, e.Before.Stalls.Memory)
		s := Symptom{
			Severity: severity(stalled >= 0.4), Summary: "it is swapping " + bytesPerSecond(in+out),
			Evidence: evidence("%s in and %s out", bytesPerSecond(in), bytesPerSecond(out)),
			Cause:    "what runs there needs more memory than it has", Next: "stop the largest process, and give jobs --mem so that they are kept apart",
			Command: topMemory, Remote: true,
		}
		if stalled > 0 {
			s.Evidence = append(s.Evidence, "something waited for memory "+percent(stalled)+" of the time")
		}
		e.report(s)
	},
}
