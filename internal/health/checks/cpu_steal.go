package checks

import (
	"time"

	"hecate/internal/health/counters"
)

var cpuSteal = Check{
	Code: "cpu-steal", Area: Compute, Grace: 30 * time.Second, Hides: []Code{"run-queue", "slow-benchmark", "straggler"}, needs: counters.CPUProbe, unit: percent,
	judge: func(e *Exam) {
		if steal := e.measure(e.cpu(func(c counters.CPU) float64 { return c.Steal })); e.standsOut(steal, 0.08, 0.2) {
			e.report(Symptom{
				Severity: Warning, Summary: "its hypervisor takes " + percent(steal) + " of its time", Evidence: evidence("steal time is %s", percent(steal)),
				Cause: "other guests on an overbooked host, or CPU credits that have run out", Next: "move the guest, or give it cores of its own",
				Command: "vmstat 1 5", Remote: true,
			})
		}
	},
}
