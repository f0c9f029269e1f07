package clientapi

import (
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/render/units"
	"hecate/route"
)

// Job is a row of the job list.
type Job struct {
	Ref   job.Ref   `cbor:"Ref"`
	Name  string    `cbor:"Name"`
	Type  string    `cbor:"Type"`
	State job.State `cbor:"State"`
	Node  string    `cbor:"Node,omitempty"`
	// Reason says why it waits, runs where it does, or ended as it did.
	Reason   string         `cbor:"Reason"`
	Executor route.Executor `cbor:"Executor,omitempty"`
	Attempt  int            `cbor:"Attempt"`
	Priority int            `cbor:"Priority,omitempty"`
	Account  string         `cbor:"Account,omitempty"`
	ExitCode *int           `cbor:"ExitCode,omitempty"`
	// PlainExit is set if its command exited by itself, and ExitCode says all that there is to say.
	PlainExit bool `cbor:"PlainExit,omitempty"`

	Submitted time.Time `cbor:"Submitted"`
	// Since is when it came into its present state.
	Since  time.Time      `cbor:"Since"`
	Travel *time.Duration `cbor:"Travel,omitempty"`
	Wait   *time.Duration `cbor:"Wait,omitempty"`
	Work   *time.Duration `cbor:"Work,omitempty"`

	// Place is its position in the queue, and Start when it will probably begin. Each is zero if unknown.
	Place int       `cbor:"Place,omitempty"`
	Start time.Time `cbor:"Start,omitzero"`
	// Stopping is set while a cancelled job's processes are being ended, or its
	// results fetched, on a node that is up.
	Stopping bool      `cbor:"Stopping,omitempty"`
	Transfer *Transfer `cbor:"Transfer,omitempty"`
	// Notes say what became of its files.
	Notes []string `cbor:"Notes,omitempty"`
	// ResultsWaiting is set if it has ended, and some of its results could not be delivered.
	ResultsWaiting bool `cbor:"ResultsWaiting,omitempty"`
	// Tasks is set for an array. Turn and LogSize are set for one of its tasks, once that has ended.
	Tasks   *Tasks `cbor:"Tasks,omitempty"`
	Turn    int64  `cbor:"Turn,omitempty"`
	LogSize int64  `cbor:"LogSize,omitempty"`
}

// Transfer is files on their way, in bytes.
type Transfer struct {
	Done  int64 `cbor:"Done"`
	Total int64 `cbor:"Total"`
}

func (t Transfer) String() string {
	return units.Percent(float64(t.Done)/float64(max(t.Total, 1))) + " of " + units.Bytes(t.Total)
}

// Tasks sums up an array.
type Tasks struct {
	Size   int64               `cbor:"Size"`
	Ended  int64               `cbor:"Ended"`
	Counts map[job.State]int64 `cbor:"Counts"`
	// End is when it will probably have ended, or zero.
	End time.Time `cbor:"End,omitzero"`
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
	Type    string        `cbor:"Type"`
	Name    string        `cbor:"Name"`
	Command string        `cbor:"Command"`
	Dir     string        `cbor:"Dir"`
	Options route.Options `cbor:"Options"`
	Git     jobspec.Git   `cbor:"Git,omitzero"`
	// Tasks is zero unless it is an array.
	Tasks int64 `cbor:"Tasks"`
	Limit int   `cbor:"Limit"`
}

// JobDetail is all that is known of a job.
type JobDetail struct {
	Job
	Request Request `cbor:"Request"`
	// Usage is nil until the job has been measured.
	Usage *exec.Usage `cbor:"Usage"`
	// Busy is the time that Usage is of: for an array, the sum of its tasks' work.
	Busy time.Duration `cbor:"Busy"`
	// MeasuredIO is set if Usage has its figures of I/O: once it has ended, and on Linux.
	MeasuredIO bool `cbor:"MeasuredIO"`
	// Spread holds an array's quickest task, its median one, and then its slowest.
	Spread []Job `cbor:"Spread"`
	// Earlier holds the last few attempts before the present one.
	Earlier []job.Trace `cbor:"Earlier"`
	// Files lists what each attempt left on each node, oldest first.
	Files []Files `cbor:"Files"`
	// Decision is the present one for a queued job, and otherwise the one that placed or refused it.
	Decision *route.Decision `cbor:"Decision"`
}
