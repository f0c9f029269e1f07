package api

import (
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/units"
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
	// Stopping is set while a cancelled job's processes are being ended, or its
	// results fetched, on a node that is up.
	Stopping bool      `cbor:",omitempty"`
	Transfer *Transfer `cbor:",omitempty"`
	// Notes say what became of its files.
	Notes []string `cbor:",omitempty"`
	// ResultsWaiting is set if it has ended, and some of its results could not be delivered.
	ResultsWaiting bool `cbor:",omitempty"`
	// Tasks is set for an array. Turn and LogSize are set for one of its tasks, once that has ended.
	Tasks         *Tasks `cbor:",omitempty"`
	Turn, LogSize int64  `cbor:",omitempty"`
}

// Transfer is files on their way, in bytes.
type Transfer struct{ Done, Total int64 }

func (t Transfer) String() string {
	return units.Percent(float64(t.Done)/float64(max(t.Total, 1))) + " of " + units.Bytes(t.Total)
}

// Tasks sums up an array.
type Tasks struct {
	Size, Ended int64
	Counts      map[job.State]int64
	// End is when it will probably have ended, or zero.
	End time.Time `cbor:",omitzero"`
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
	Git                      job.Git `cbor:",omitzero"`
	// Tasks is zero unless it is an array.
	Tasks int64
	Limit int
}

// JobDetail is all that is known of a job.
type JobDetail struct {
	Job
	Request Request
	// Usage is nil until the job has been measured.
	Usage *exec.Usage
	// Busy is the time that Usage is of: for an array, the sum of its tasks' work.
	Busy time.Duration
	// MeasuredIO is set if Usage has its figures of I/O: once it has ended, and on Linux.
	MeasuredIO bool
	// Spread holds an array's quickest task, its median one, and then its slowest.
	Spread []Job
	// Earlier holds the last few attempts before the present one.
	Earlier []job.Trace
	// Files lists what each attempt left on each node, oldest first.
	Files []Files
	// Decision is the present one for a queued job, and otherwise the one that placed or refused it.
	Decision *route.Decision
}
