package keeper

import (
	"fmt"
	"io"
	"time"

	"hecate/internal/host/environ"
)

// tellAsSlurm writes the line with which Slurm ends the output of a job that it has stopped. People search for it.
func (a *attempt) tellAsSlurm(stderr io.Writer) {
	reasons := map[Ending]string{Cancelled: "", TimedOut: " DUE TO TIME LIMIT", Preempted: " DUE TO PREEMPTION"}
	why, stopped := reasons[a.result.Ending]
	env := environ.Env(a.spec.Env)
	switch {
	case !a.spec.Epitaph:
	case stopped:
		_, _ = fmt.Fprintf(stderr, "slurmstepd: error: *** JOB %s ON %s CANCELLED AT %s%s ***\n",
			env.Get("SLURM_JOB_ID"), env.Get("SLURMD_NODENAME"), time.Now().Format("2006-01-02T15:04:05"), why)
	case a.result.Ending == OutOfMemory:
		_, _ = fmt.Fprintf(stderr, "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=%s.batch.\n",
			env.Get("SLURM_JOB_ID"))
	}
}
