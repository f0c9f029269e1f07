package checks

import (
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/units"
)

var swapping = Check{
	Code: "swapping", Area: Memory, Grace: 10 * time.Second,
	Hides: []Code{
		"memory-pressure", "io-wait", "disk-saturated", "tiny-writes", "system-time", "straggler", "job-stalled",
		"slow-link",
	},
	needs:       counters.SwapProbe,
	formatLevel: bytesPerSecond,
	evaluate:    checkSwapping,
}

// checkSwapping has a lower threshold for swapping in, because pages that are swapped out and stay out cost little.
func checkSwapping(e *Evaluation) {
	now, before := e.Now.Memory, e.Before.Memory
	in, out := e.rate(now.SwappedIn, before.SwappedIn), e.rate(now.SwappedOut, before.SwappedOut)
	e.recordLevel(in + out)
	if in < float64(units.MB) && out < float64(10*units.MB) {
		return
	}
	stalled := e.timeShare(e.Now.Stalls.Memory, e.Before.Stalls.Memory)
	s := Symptom{
		Severity: criticalIf(stalled >= criticalMemoryStall),
		Summary:  "swapping at " + bytesPerSecond(in+out),
		Evidence: evidence("%s in and %s out", bytesPerSecond(in), bytesPerSecond(out)),
		Cause:    "the running processes need more memory than the node has",
		Next:     "stop the largest process, and submit jobs with --mem so that large ones do not share a node",
		Command:  topMemoryCommand,
		Remote:   true,
	}
	if stalled > 0 {
		s.addEvidence("at least one process was waiting for memory %s of the time", percent(stalled))
	}
	e.report(s)
}
