package checks

import (
	"fmt"
	"slices"
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/text"
)

var oversubscribed = Check{
	Code: "oversubscribed", Area: Compute, Grace: 10 * time.Second, Hides: []Code{"run-queue", "straggler"}, needs: counters.JobProbe,
	judge: func(e *Exam) {
		e.measure(0)
		e.eachJob(func(j Job, read counters.Job) {
			if e.measure(float64(read.Busy)); read.Busy <= 2*j.CPUs || read.Busy < j.CPUs+3 {
				return
			}
			e.report(Symptom{
				Severity: Warning, Job: &j.Ref, Summary: fmt.Sprintf("job %s runs %d busy threads on %s", j.Ref, read.Busy, text.Count(j.CPUs, "cpu")),
				Evidence: evidence("job %s (%s) asked for %s, and has %d threads that want a core", j.Ref, j.Name, text.Count(j.CPUs, "cpu"), read.Busy),
				Cause:    "it sizes its pool by the machine's cores, not by its request",
				Next:     "ask for more with --cpus, or have it start $HECATE_CPUS threads", Command: "hecate show " + j.Ref.String(),
			})
		})
	},
}

// eachJob calls f with every job that both the coordinator and the reading have.
func (e *Exam) eachJob(f func(Job, counters.Job)) {
	for _, read := range e.Now.Jobs {
		if i := slices.IndexFunc(e.Jobs, func(j Job) bool { return j.Key == read.Key }); i >= 0 {
			f(e.Jobs[i], read)
		}
	}
}
