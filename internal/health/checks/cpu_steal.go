package checks

import (
	"time"

	"hecate/internal/health/counters"
)

var cpuSteal = Check{
	Code: "cpu-steal", Area: Compute, Grace: 30 * time.Second,
	Hides:       []Code{"run-queue", "slow-benchmark", "straggler"},
	needs:       counters.CPUProbe,
	formatLevel: percent,
	evaluate:    checkCPUSteal,
}

func checkCPUSteal(e *Evaluation) {
	steal := e.cpuShare(e.Now.CPU.Steal, e.Before.CPU.Steal)
	e.recordLevel(steal)
	if !e.isHigh(steal, 0.08, 0.2) {
		return
	}
	e.report(Symptom{
		Severity: Warning,
		Summary:  "the hypervisor takes " + percent(steal) + " of the CPU time",
		Evidence: evidence("steal time is %s", percent(steal)),
		Cause:    "the physical host is overcommitted, or this virtual machine has run out of CPU credits",
		Next:     "move the virtual machine to another host, or give it dedicated cores",
		Command:  "vmstat 1 5",
		Remote:   true,
	})
}
