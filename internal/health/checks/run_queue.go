package checks

import (
	"fmt"
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

var runQueue = Check{
	Code: "run-queue", Area: Compute, Grace: 20 * time.Second,
	Hides:       []Code{"straggler"},
	needs:       counters.CPUProbe,
	formatLevel: func(level float64) string { return units.Number(level) + " per core" },
	evaluate:    checkRunQueue,
}

func checkRunQueue(e *Evaluation) {
	const slack = 8 // so that a few extra threads do not trigger it on a small machine
	cpu := e.Now.CPU
	perCore := ratio(float64(cpu.Runnable), float64(cpu.Cores))
	e.recordLevel(perCore)
	if cpu.Runnable < 2*cpu.Cores+slack {
		return
	}
	s := Symptom{
		Severity: Warning,
		Summary:  fmt.Sprintf("%d threads compete for %s", cpu.Runnable, text.Count(cpu.Cores, "core")),
		Evidence: evidence("%s runnable threads per core", units.Number(perCore)),
		Cause:    "the node has more slots than cores, or several programs each start a thread for every core",
		Next:     "lower the node's slots in routing.toml, or submit multi-threaded jobs with --cpus",
		Command:  topCPUCommand,
		Remote:   true,
	}
	if e.Now.Lacks(counters.StallProbe) == "" {
		stalled := e.timeShare(e.Now.Stalls.CPU, e.Before.Stalls.CPU)
		s.addEvidence("at least one thread was waiting for a core %s of the time", percent(stalled))
	}
	e.report(s)
}
