package checks

import (
	"fmt"
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/text"
)

var oversubscribed = Check{
	Code: "oversubscribed", Area: Compute, Grace: 10 * time.Second,
	Hides:    []Code{"run-queue", "straggler"},
	needs:    counters.JobProbe,
	evaluate: checkOversubscribed,
}

func checkOversubscribed(e *Evaluation) {
	e.recordLevel(0) // keep the trend going while no job runs
	e.eachJob(func(j Job, usage counters.Job) {
		e.recordLevel(float64(usage.Busy))
		if usage.Busy <= 2*j.CPUs || usage.Busy < j.CPUs+3 {
			return
		}
		cpus := text.Count(j.CPUs, "cpu")
		e.report(Symptom{
			Severity: Warning,
			Job:      &j.Ref,
			Summary:  fmt.Sprintf("job %s runs %d busy threads on %s", j.Ref, usage.Busy, cpus),
			Evidence: evidence("job %s (%s) asked for %s, and has %d runnable threads", j.Ref, j.Name, cpus, usage.Busy),
			Cause:    "the job sizes its thread pool by the machine's cores, not by the cpus that it asked for",
			Next:     "ask for more with --cpus, or make the job start $HECATE_CPUS threads",
			Command:  "hecate show " + j.Ref.String(),
		})
	})
}
