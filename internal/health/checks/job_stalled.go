package checks

import (
	"fmt"
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/job"
	"hecate/internal/render/units"
)

// stirring is the share of a core below which a job is taken to be only waking and going back to sleep.
const stirring = 0.005

// progress is where a job stood when it last did anything.
type progress struct {
	counters.Job
	at time.Time
}

var jobStalled = Check{
	Code: "job-stalled", Area: Fleet, needs: counters.JobProbe,
	judge: func(e *Exam) {
		before, now := e.Track.progress, e.Swarm.Now
		e.Track.progress = map[job.Ref]progress{}
		e.eachJob(func(j Job, read counters.Job) {
			last, known := before[j.Ref]
			if still := max(now.Sub(last.at), time.Minute); !known || read.Moved != last.Moved || (read.CPU-last.CPU).Abs().Seconds() > stirring*still.Seconds() {
				last = progress{read, now}
			}
			e.Track.progress[j.Ref] = last
			if still := now.Sub(last.at); still >= e.Swarm.StallAfter && !j.Interactive {
				e.report(Symptom{
					Severity: Warning, Job: &j.Ref, Summary: fmt.Sprintf("job %s has done nothing for %s", j.Ref, units.Age(still)), Since: last.at,
					Evidence: evidence("job %s (%s) has used %s of CPU in that time, and has read and written nothing", j.Ref, j.Name, units.Duration(read.CPU-last.CPU)),
					Cause:    "a deadlock, or a wait for a server or a file that never comes", Next: "see what it waits in, and cancel it if it is stuck",
					Command: "hecate triage " + j.Ref.String(),
				})
			}
		})
	},
}
