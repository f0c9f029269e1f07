package checks

import (
	"fmt"
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/job"
	"hecate/internal/render/units"
)

var jobStalled = Check{
	Code: "job-stalled", Area: SwarmArea,
	needs:    counters.JobProbe,
	evaluate: checkJobStalled,
}

// idleCPU is the fraction of a core below which a job is assumed to be only polling.
const idleCPU = 0.005

// progress holds a job's counters from the last time that it was active.
type progress struct {
	counters.Job
	at time.Time
}

// advanced reports whether the job has done any I/O, or used more than idleCPU, since p was recorded.
func (p progress) advanced(usage counters.Job, now time.Time) bool {
	elapsed := max(now.Sub(p.at), time.Minute)
	return usage.IOBytes != p.IOBytes || (usage.CPU-p.CPU).Abs().Seconds() > idleCPU*elapsed.Seconds()
}

func checkJobStalled(e *Evaluation) {
	previous, now := e.History.progress, e.Swarm.Now
	e.History.progress = map[job.Ref]progress{}
	e.eachJob(func(j Job, usage counters.Job) {
		last, known := previous[j.Ref]
		if !known || last.advanced(usage, now) {
			last = progress{usage, now}
		}
		e.History.progress[j.Ref] = last
		idle := now.Sub(last.at)
		if idle < e.Swarm.StallAfter || j.Interactive {
			return
		}
		e.report(Symptom{
			Severity: Warning,
			Job:      &j.Ref,
			Summary:  fmt.Sprintf("job %s has done nothing for %s", j.Ref, units.Age(idle)),
			Evidence: evidence("job %s (%s) has used %s of CPU in that time, and has read and written nothing",
				j.Ref, j.Name, units.Duration(usage.CPU-last.CPU)),
			Cause:   "a deadlock, or a wait for a server that never answers or a file that never appears",
			Next:    "see what the job is waiting for, and cancel it if it is stuck",
			Command: "hecate triage " + j.Ref.String(),
			Since:   last.at,
		})
	})
}
