package api

import (
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/route"
)

// Job is a row of the job list.
type Job struct {
	Ref   job.Ref
	Name  string
	Type  string
	State job.State
	Node  string `cbor:",omitempty"`
	// Reason says why it waits, runs where it does, or ended as it did.
	Reason   string
	Executor route.Executor `cbor:",omitempty"`
	Attempt  int
	Priority int    `cbor:",omitempty"`
	Account  string `cbor:",omitempty"`
	ExitCode *int   `cbor:",omitempty"`

	Submitted time.Time
	// Since is when it came into its present state.
	Since              time.Time
	Travel, Wait, Work *time.Duration `cbor:",omitempty"`

	// Place is its position in the queue, and Start when it will probably begin. Each is zero if unknown.
	Place int       `cbor:",omitempty"`
	Start time.Time `cbor:",omitzero"`
	// Stopping is set while a cancelled job's processes are being ended on a node that is up.
	Stopping bool `cbor:",omitempty"`
}

// Settled reports whether there is nothing more to wait for.
func (j Job) Settled() bool { return j.State.Ended() && !j.Stopping }

// Elapsed returns how long the job has waited, or how long it has worked once it has started.
func (j Job) Elapsed(now time.Time) (time.Duration, bool) {
	switch {
	case !j.State.Ended():
		return now.Sub(j.Since), true
	case j.Work != nil:
		return *j.Work, true
	}
	return 0, false
}

// Request is what a job asked for, with the values of its variables left out.
type Request struct {
	Type, Name, Command, Dir string
	Options                  route.Options
}

// JobDetail is all that is known of a job.
type JobDetail struct {
	Job
	Request Request
	// Usage is nil until the job has been measured.
	Usage *exec.Usage
	// Earlier holds the last few attempts before the present one.
	Earlier []job.Trace
	// Decision is the present one for a queued job, and otherwise the one that placed or refused it.
	Decision *route.Decision
}
