package slurm

import (
	"context"
	"os"
	"strconv"
	"strings"
	"time"

	"hecate/internal/render/text"
)

// State is a Slurm job state, as squeue prints it.
type State string

// The final states. A job in any other state has not ended yet.
const (
	Completed   State = "COMPLETED"
	Failed      State = "FAILED"
	Cancelled   State = "CANCELLED"
	Timeout     State = "TIMEOUT"
	Deadline    State = "DEADLINE"
	OutOfMemory State = "OUT_OF_MEMORY"
	NodeFail    State = "NODE_FAIL"
	BootFail    State = "BOOT_FAIL"
	Preempted   State = "PREEMPTED"
)

// Ended reports whether the state is final.
func (s State) Ended() bool {
	switch s {
	case Completed, Failed, Cancelled, Timeout, Deadline, OutOfMemory, NodeFail, BootFail, Preempted:
		return true
	default:
		return false
	}
}

// Entry is a job, or a task of an array, in Slurm's queue.
type Entry struct {
	// Job is Slurm's job id. All tasks of an array have the array's id.
	Job string
	// Index is the task's index, or empty for a plain job.
	Index string
	State State
	// Reason is Slurm's code for why the job is pending or has ended.
	Reason string
	// Start is the actual or estimated start time, or zero if unknown.
	Start time.Time
	// Script is the path of the submitted script.
	Script string
}

// Queue lists all of this user's jobs that Slurm still remembers, including ended ones, with one squeue call.
func (c Client) Queue(ctx context.Context) ([]Entry, error) {
	out, err := c.output(ctx, "squeue", "--noheader", "--all", "--array", "--states=all",
		"--user="+strconv.Itoa(os.Getuid()), "--format=%F|%K|%T|%S|%r|%o")
	return parseQueue(out), err
}

func parseQueue(out string) (all []Entry) {
	for line := range strings.Lines(out) {
		f := strings.SplitN(strings.TrimRight(line, "\n"), "|", 6)
		if len(f) < 6 {
			continue
		}
		e := Entry{Job: f[0], Index: strings.TrimPrefix(f[1], "N/A"), State: State(f[2]), Reason: f[4], Script: f[5]}
		if seconds, err := strconv.ParseInt(f[3], 10, 64); err == nil {
			e.Start = time.Unix(seconds, 0)
		}
		all = append(all, e)
	}
	return all
}

// Accounted asks sacct for the final state of a job that has left the queue. It returns "" if sacct has none, as on a
// cluster without accounting.
func (c Client) Accounted(ctx context.Context, id string) State {
	out, _ := c.output(ctx, "sacct", "--noheader", "--allocations", "--parsable2", "--format=State", "--jobs="+id)
	word, _, _ := strings.Cut(strings.TrimSpace(out), " ") // "CANCELLED by 1000"
	if state := State(word); state.Ended() {
		return state
	}
	return ""
}

// killMessages match what slurmstepd writes to a job's output when it kills the job. The first match is used.
var killMessages = []struct {
	state   State
	pattern text.Pattern
}{
	{Timeout, text.NewPattern(`CANCELLED AT \S+ DUE TO TIME LIMIT`)},
	{Preempted, text.NewPattern(`CANCELLED AT \S+ DUE TO PREEMPTION`)},
	{NodeFail, text.NewPattern(`CANCELLED AT \S+ DUE TO NODE FAILURE`)},
	{OutOfMemory, text.NewPattern(`oom[-_]kill event|exceeded (real |virtual )?memory limit|Exceeded job memory limit`)},
	{Cancelled, text.NewPattern(`CANCELLED AT `)},
}

// Noticed returns the final state implied by slurmstepd's messages in a job's output, or "" if there are none.
func Noticed(output []byte) State {
	for _, message := range killMessages {
		if message.pattern().Match(output) {
			return message.state
		}
	}
	return ""
}
